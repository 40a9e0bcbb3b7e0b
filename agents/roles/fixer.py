"""The fixer tries each way of fixing that it has, cheapest first, until one gives a patch."""

from agents.coders.tasks import Assignment
from agents.engine.turn import Done, Stuck, Turn
from agents.facts import Method
from agents.jobs.gates import Autofix
from agents.jobs.models import Code
from agents.jobs.repository import Revert
from agents.messages.runs import Patched
from agents.roles.patches import adopt, restyled

CODER_ATTEMPTS = 3


def coder_has_attempts(turn: Turn) -> bool:
    return turn.has_model and turn.facts.tried.count(Method.CODER) < CODER_ATTEMPTS


async def work(turn: Turn) -> Done:
    facts, base = turn.facts, turn.base
    if facts.patch and not facts.failure:
        # An earlier run made it, and stopped for a reason that wasn't the patch's fault.
        kept = await adopt(turn, facts.patch.commit, facts.patch.method, facts.patch.summary)
        return Done(Patched(patch=kept, attempt=0))
    if facts.red and base.recipe.autofixers and _first_try(turn, Method.AUTOFIX):
        if commit := await turn.job(Autofix(recipe=base.recipe, base=base.commit)):
            return await _hand_on(turn, commit, Method.AUTOFIX, " && ".join(base.recipe.autofixers))
        turn.record("attempt", {"method": Method.AUTOFIX, "result": "the gate stayed red"})
    gave_up = ""
    if coder_has_attempts(turn):
        attempt = await turn.job(Code(assignment=_assignment(turn), recipe=base.recipe))
        turn.learn(tried=(*turn.facts.tried, Method.CODER))
        turn.record("claim", {"about": "patch", **dict(attempt)})
        if attempt.commit:
            return await _hand_on(turn, attempt.commit, Method.CODER, attempt.summary, attempt.stopped)
        gave_up = _gave_up(attempt.stopped, attempt.summary)
    if (culprit := facts.breakage.culprit) and _first_try(turn, Method.REVERT):
        if commit := await turn.job(Revert(base=base.commit, culprit=culprit)):
            return await _hand_on(turn, commit, Method.REVERT, f'{culprit.sha[:7]} "{culprit.subject}"')
        turn.record("attempt", {"method": Method.REVERT, "result": "later commits conflict with it"})
        gave_up = f"{gave_up} Later commits conflict with a revert of {culprit.sha[:7]}.".strip()
    raise _spent(turn, gave_up)


def _first_try(turn: Turn, method: Method) -> bool:
    if method in turn.facts.tried:
        return False
    turn.learn(tried=(*turn.facts.tried, method))
    return True


def _assignment(turn: Turn) -> Assignment:
    facts, base = turn.facts, turn.base.commit
    culprit = facts.breakage.culprit
    bisected = (f"Bisecting shows that {culprit.sha} ({culprit.subject}) broke the gate.",) if culprit else ()
    return Assignment(
        request=turn.request,
        base=base,
        start=facts.patch.commit if facts.patch else base,
        hits=facts.hits,
        brief=facts.brief,
        failure=facts.failure,
        runbooks=(*bisected, *facts.runbooks),
    )


async def _hand_on(turn: Turn, commit: str, method: Method, summary: str, stopped: str = "") -> Done:
    earlier = turn.facts.patch if method is Method.CODER else None
    commit = await restyled(turn, commit, earlier.commit if earlier else turn.base.commit)
    patch = await adopt(turn, commit, method, summary)
    return Done(Patched(patch=patch, attempt=turn.facts.tried.count(Method.CODER), stopped=stopped))


def _gave_up(stopped: str, summary: str) -> str:
    if stopped in ("steps", "time", "tokens"):
        return f"The coder ran out of {stopped} before it changed anything. Raise `model_limits.{stopped}`."
    return "The coder was repeating itself." if stopped else f"The coder changed nothing. It says: {summary}"


def _spent(turn: Turn, gave_up: str) -> Stuck:
    facts = turn.facts
    sent_back, _, output = facts.failure.partition("\n\n")
    reasons = [gave_up or (sent_back and f"No patch passed. {sent_back}")]
    if not turn.has_model:
        reasons.append("No model is set, so the rest needs a person, or `model` in patchroom.yaml.")
    return Stuck(" ".join(reasons).strip(), output or (facts.red.output if facts.red else ""))
