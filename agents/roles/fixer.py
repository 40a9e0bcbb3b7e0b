"""The fixer tries each way of fixing that it has, cheapest first, until one gives a patch."""

from agents.engine.turn import Done, Stuck, Turn
from agents.facts import Method, Patch
from agents.jobs.gates import Autofix
from agents.jobs.repository import Revert
from agents.ladders.search import note
from agents.ladders.tiers import climb
from agents.messages.runs import Patched
from agents.roles.patches import adopt, restyled


async def work(turn: Turn) -> Done:
    facts, base = turn.facts, turn.base
    if done := await kept(turn):
        return done
    if facts.red and base.recipe.autofixers and _first_try(turn, Method.AUTOFIX):
        if commit := await turn.job(Autofix(recipe=base.recipe, base=base.commit)):
            commands = " && ".join(base.recipe.autofixers)
            return Done(Patched(patch=await take(turn, commit, Method.AUTOFIX, commands)))
        turn.record("attempt", {"method": Method.AUTOFIX, "result": "the gate stayed red"})
    if turn.has_coder and Method.CODER not in facts.tried:
        if found := await climb(turn):
            patch = await take(turn, found.commit, Method.CODER, found.summary)
            note(turn, with_verifier=found.but(commit=patch.commit))
            tier = turn.facts.climb.tier if len(turn.settings.rungs()) > 1 else None
            return Done(Patched(patch=patch, candidate=found.but(score=None), tier=tier))
        _first_try(turn, Method.CODER)
        # Whatever brings the coder back, such as a revise of the revert, starts a new search.
        note(turn, base="")
    conflict = ""
    if (culprit := facts.breakage.culprit) and _first_try(turn, Method.REVERT):
        if commit := await turn.job(Revert(base=base.commit, culprit=culprit)):
            reverted = f'{culprit.sha[:7]} "{culprit.subject}"'
            return Done(Patched(patch=await take(turn, commit, Method.REVERT, reverted)))
        turn.record("attempt", {"method": Method.REVERT, "result": "later commits conflict with it"})
        conflict = f"Later commits conflict with a revert of {culprit.sha[:7]}."
    raise _spent(turn, conflict)


async def kept(turn: Turn) -> Done | None:
    """A patch that an earlier run made, which stopped for a reason that wasn't the patch's fault."""
    patch = turn.facts.patch
    if not patch or turn.facts.failure:
        return None
    return Done(Patched(patch=await adopt(turn, patch.commit, patch.method, patch.summary)))


def _first_try(turn: Turn, method: Method) -> bool:
    if method in turn.facts.tried:
        return False
    turn.learn(tried=(*turn.facts.tried, method))
    return True


async def take(turn: Turn, commit: str, method: Method, summary: str) -> Patch:
    earlier = turn.facts.patch if method is Method.CODER else None
    commit = await restyled(turn, commit, earlier.commit if earlier else turn.base.commit)
    return await adopt(turn, commit, method, summary)


def _spent(turn: Turn, conflict: str) -> Stuck:
    facts = turn.facts
    sent_back, _, output = facts.failure.partition("\n\n")
    attempts = facts.climb.attempts
    reasons = [
        sent_back and f"No patch passed. {sent_back}",
        f"After {attempts} attempt{'s' * (attempts != 1)}, every tier has failed:" if attempts else "",
        *facts.climb.left_behind,
        conflict,
    ]
    if not turn.has_coder:
        reasons.append("No model is set, so the rest needs a person, or `model` in patchroom.yaml.")
    return Stuck("\n".join(filter(None, reasons)), output or (facts.red.output if facts.red else ""))
