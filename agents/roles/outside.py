"""A member that an outside agent fills over MCP. The run waits for it, and takes what it left as a claim."""

from agents.coders.tasks import Brief
from agents.engine.turn import Done, Stuck, Turn, Wait
from agents.facts import Method
from agents.messages.outside import OutsideTurn
from agents.messages.runs import Located, Patched
from agents.outside.tools import STUCK
from agents.roles import custom, fixer, locator
from config.graph import Member, NodeType, Outcome
from config.units import show_duration
from storage import outside_steps
from storage.database import now
from storage.outside_steps import OutsideStep
from storage.runs import WaitsFor


async def work(turn: Turn) -> Done:
    step, member = await turn.crew.db.read(outside_steps.find, turn.step.id), turn.step.member
    if step is None:
        if member == Member.FIXER and (kept := await fixer.kept(turn)):
            return kept
        if member == Member.LOCATOR:
            # The gate, the bisection and the ranking are results, so ours. A brief spares the model.
            turn.learn(brief=Brief(cause="", confirmed=False))
            await locator.work(turn)
        raise _call_for_an_agent(turn)
    if not step.outcome:
        raise Wait(WaitsFor.OUTSIDE, step.due_at) if now() < step.due_at else _given_up(turn, step)
    if step.outcome == STUCK:
        raise Stuck(f"The outside {member} of {step.opened_by} gave up. It says: {step.summary}")
    return await _conclude(turn, step)


async def _conclude(turn: Turn, step: OutsideStep) -> Done:
    if turn.node.type is NodeType.READER:
        return custom.conclude_reading(turn, step.outcome == Outcome.DONE, step.summary)
    if turn.node.type is NodeType.WRITER:
        return await custom.conclude_writing(turn, step.change or None, step.summary)
    if turn.step.member == Member.FIXER:
        return Done(Patched(patch=await fixer.take(turn, step.change, Method.CODER, step.summary)))
    turn.learn(brief=Brief(cause=step.summary, confirmed=False))
    facts, broken = turn.facts, turn.facts.breakage
    return Done(
        Located(
            hits=facts.hits, brief=facts.brief, red=facts.red, culprit=broken.culprit, changed=broken.changed
        )
    )


def _call_for_an_agent(turn: Turn) -> Wait:
    seconds = turn.run.policy.outside_wait
    step = OutsideStep(id=turn.step.id, due_at=now() + 1000 * seconds)
    turn.then(lambda tx: outside_steps.add(tx, step))
    turn.say(OutsideTurn(card=turn.card.id, member=turn.step.member, seconds=seconds))
    return Wait(WaitsFor.OUTSIDE, step.due_at)


def _given_up(turn: Turn, step: OutsideStep) -> Stuck:
    member, waited = turn.step.member, show_duration(turn.run.policy.outside_wait)
    if step.opened_by:
        cause = f"The outside {member} of {step.opened_by} opened its step, but didn't close it in {waited}."
    else:
        cause = f"No outside agent came to be the {member} in {waited}."
    return Stuck(f"{cause} Start the agent, or allow longer with !set outside_wait.")
