"""What several roles do with the run's patch."""

from agents.approval import requests
from agents.engine.turn import SENT_BACK, Done, Drop, Stuck, Turn
from agents.facts import Method, Patch
from agents.forge.remote import OUR_PREFIX
from agents.jobs.github import HasPersonsCommits, Restyle
from agents.jobs.repository import Combine, Contains, FetchBase, KeepPatch
from agents.messages.runs import Handoff, SentBack
from config.graph import Outcome
from storage import evidence
from storage.cards import Kind

CHANGED = Outcome.CHANGED


async def refresh_base(turn: Turn) -> None:
    turn.learn(base=await turn.job(FetchBase(branch=turn.base.branch, build=turn.run.policy.build)))


async def restyled(turn: Turn, commit: str, start: str) -> str:
    """For a pull request. It comes before the verdict, since the approval is for the exact commit."""
    if not turn.team.on_github:
        return commit
    policy = turn.run.policy
    job = Restyle(
        branch=branch_of(turn),
        base=turn.base.commit,
        start=start,
        commit=commit,
        author=policy.author,
        sign_off=policy.sign_off,
    )
    return await turn.job(job)


async def adopt(turn: Turn, commit: str, method: Method, summary: str) -> Patch:
    """Makes the commit the run's patch. Any verdict or approval for an earlier one is void."""
    found = await turn.job(KeepPatch(name=kept_as(turn), base=turn.base.commit, commit=commit))
    paths = tuple(change.path for change in found.changes)
    patch = Patch(commit=commit, method=method, size=found.size, paths=paths, summary=summary)
    turn.learn(patch=patch, proof=None, failure="", written_by=())
    turn.record("patch", {"commit": commit, "base": turn.base.commit, "method": method, **dict(found)})
    turn.then(lambda tx: requests.void(tx, turn.run, "the change has a new commit"))
    return patch


async def diff_of(turn: Turn) -> str:
    record = await turn.crew.db.read(evidence.last, evidence.run_chain(turn.run.id), "patch")
    return record.payload["diff"] if record else ""


async def combined(turn: Turn) -> str | Done:
    """The commit that the base branch would become, or the hand-off back if the two conflict."""
    base, commit = turn.base, turn.patch.commit
    if await turn.job(Contains(commit=base.commit, ancestor=commit)):
        raise Drop(f"{base.branch} already contains {commit[:7]}.", merged_elsewhere=True)
    message = f"Merge {turn.card.id}: {turn.card.title}"
    if turn.team.on_github:
        # An earlier combination may be on the pull request, which only ever moves forward.
        commit = turn.facts.proof.head if turn.facts.proof else commit
        message = f"Merge {base.branch} into {branch_of(turn)}"
    result = await turn.job(Combine(name=kept_as(turn), base=base.commit, head=commit, message=message))
    if result.commit:
        return result.commit
    reason = f"The change conflicts with {base.branch} in {', '.join(result.conflicts[:10])}."
    if turn.card.kind is Kind.CHECK:
        raise Stuck(f"{reason} Merge {base.branch} into {turn.card.details.branch}, or rebase it.")
    if turn.team.on_github and await turn.job(HasPersonsCommits(base=base.commit, commit=commit)):
        raise Stuck(
            f"{reason} It holds a person's commits, so merge {base.branch} into {branch_of(turn)} by hand."
        )
    earlier = f"Make it again on the new base. It was:\n{(await diff_of(turn))[:20_000]}"
    turn.learn(patch=None, tried=())
    return send_back(turn, reason, earlier)


def send_back(turn: Turn, reason: str, output: str = "", handoff: Handoff | None = None) -> Done:
    """To the fixer. The bots don't edit a person's branch or a rollback, so those block instead."""
    if turn.card.kind in (Kind.CHECK, Kind.ROLLBACK):
        raise Stuck(reason, output)
    turn.learn(failure=f"{reason}\n\n{output}".strip())
    turn.then(lambda tx: requests.void(tx, turn.run, reason))
    return Done(handoff or SentBack(reason=reason), SENT_BACK)


def branch_of(turn: Turn) -> str:
    return OUR_PREFIX + turn.card.id


def kept_as(turn: Turn) -> str:
    return f"{turn.card.id}/run-{turn.run.id}"
