"""A custom member follows its instructions. One that only reads can send the change back; one that writes
adds to it, and then nothing merges on the earlier verdict."""

from agents.coders.tasks import Assignment
from agents.engine.turn import Done, Stuck, Turn
from agents.facts import Method
from agents.jobs.custom import ReadFor, WriteFor
from agents.messages.runs import Concluded
from agents.roles.clearance import stands_in
from agents.roles.fixer import take
from agents.roles.patches import diff_of, send_back
from config.graph import NodeType, Outcome
from config.soundness import BRINGS_A_CHANGE


def passed_over(turn: Turn) -> Done | None:
    """A writing member has one turn at each of the fixer's patches, and none at a person's."""
    member = turn.step.member
    if turn.node.type is not NodeType.WRITER:
        return None
    if member in turn.facts.written_by or turn.card.kind in BRINGS_A_CHANGE:
        return Done()
    if not (turn.has_model or turn.node.outside):
        return Done(Concluded(member=member, summary="Passed over, since no model is set."))
    return None


async def read(turn: Turn) -> Done:
    if stands_in(turn):
        return Done(
            Concluded(member=turn.step.member, summary="A person made this check, as no model is set.")
        )
    patch = turn.facts.patch
    opinion = await turn.job(
        ReadFor(
            member=turn.step.member,
            instructions=turn.node.instructions,
            request=turn.request,
            recipe=turn.base.recipe,
            base=turn.base.commit,
            commit=(patch or turn.base).commit,
            diff=await diff_of(turn) if patch else "",
        )
    )
    if opinion is None:
        raise Stuck(f"{turn.step.member} reached no conclusion, and that doesn't count as a pass.")
    return conclude_reading(turn, opinion.yes, opinion.why)


def conclude_reading(turn: Turn, passed: bool, summary: str) -> Done:
    member = turn.step.member
    turn.record("claim", {"about": "reading", "member": member, "passed": passed, "text": summary})
    if turn.facts.patch is None:
        if not passed:
            raise Stuck(f"{member} stopped the work: {summary}")
        turn.learn(advice=turn.facts.advice | {member: summary})
    if passed:
        return Done(Concluded(member=member, summary=summary))
    objection = Concluded(member=member, summary=f"Sent back. {summary}")
    return send_back(turn, f"{member} sent the change back.", summary, objection)


async def write(turn: Turn) -> Done:
    attempt = await turn.job(
        WriteFor(
            member=turn.step.member,
            instructions=turn.node.instructions,
            assignment=Assignment(request=turn.request, base=turn.base.commit, start=turn.patch.commit),
            so_far=turn.patch.summary,
            recipe=turn.base.recipe,
        )
    )
    return await conclude_writing(turn, attempt.commit, attempt.summary)


async def conclude_writing(turn: Turn, commit: str | None, summary: str) -> Done:
    """`commit` holds the patch and the member's edits, or is None if it made none."""
    member, earlier = turn.step.member, turn.facts
    turn.record("claim", {"about": "writing", "member": member, "text": summary})
    patch = (
        await take(turn, commit, Method.CODER, f"{turn.patch.summary}\n\n{summary}".strip())
        if commit
        else None
    )
    turn.learn(written_by=(*earlier.written_by, member))
    concluded = Concluded(
        member=member, summary=summary or ("Done" if patch else "Nothing to add"), patch=patch
    )
    # Before the first verdict, the verifier is still ahead on every way to the merge.
    return Done(concluded, Outcome.CHANGED if patch and earlier.proof else Outcome.DONE)
