"""Each way in which a run moves. Every one commits the state, the evidence and the messages together."""

from agents.approval import requests
from agents.engine import live_card
from agents.engine.turn import Done, Stuck, account_of
from agents.facts import Facts
from agents.github.publishing import publish
from agents.messages.post import say
from agents.messages.runs import Blocked, Dropped
from agents.record import decisions
from agents.record.runbook import write_runbook
from config.accounts import Account
from config.graph import Member
from config.problem import Problem
from storage import cards, evidence, runs, steps
from storage.cards import Lane
from storage.database import Tx, now
from storage.runs import Run, RunState, WaitsFor
from storage.steps import Step

_REVIEWING = (Member.APPROVAL, Member.MERGE)


def dispatched(tx: Tx, run: Run, event: str) -> None:
    if run.state in (RunState.QUEUED, RunState.AWAITING_DISPATCH):
        evidence.for_run(tx, run.id, Account.ADMIN, "dispatch", {"event": event})
        runs.move(tx, run, RunState.DISPATCHED)


def out_of_reach(tx: Tx, run: Run) -> None:
    if run.state is RunState.QUEUED:
        runs.move(tx, run, RunState.AWAITING_DISPATCH)


def begin(tx: Tx, run: Run, member: str | None) -> None:
    """Opens the member's step. With no member left, the closing check is next."""
    if member is None:
        runs.move(tx, run, RunState.VERIFYING, member=None)
        return
    turns = run.turns | {member: run.turns.get(member, 0) + 1}
    if turns[member] > run.graph.nodes[member].turns:
        block(tx, run, Problem(f"The work came back to the {member} {turns[member] - 1} times."))
        return
    run = runs.move(tx, run, RunState.RUNNING, member=member, turns=turns, retries=0)
    step = steps.add(tx, Step(run=run.id, member=member, started_at=now()))
    evidence.for_run(tx, run.id, account_of(run.graph, member), "step_opened", {"member": member}, step.id)
    if not run.facts.get("merged"):
        cards.place(tx, run.card, Lane.IN_REVIEW if member in _REVIEWING else Lane.IN_PROGRESS)
    live_card.refresh(tx, run)


def advance(tx: Tx, run: Run, step: Step, done: Done, member: str | None) -> None:
    _close_step(tx, run, step, done.outcome)
    if done.handoff:
        say(tx, run, account_of(run.graph, step.member), done.handoff.but(next=member))
    begin(tx, run, member)


def wait(tx: Tx, run: Run, what: WaitsFor, until: int | None, retries: int = 0) -> None:
    state = RunState.AWAITING_APPROVAL if what is WaitsFor.APPROVAL else RunState.RUNNING
    waiting = runs.move(tx, run, state, wait=what, wake_at=until, retries=retries)
    if run.wait is not what:
        live_card.refresh(tx, waiting)


def resume(tx: Tx, run: Run, **changes: object) -> None:
    live_card.refresh(tx, runs.move(tx, run, RunState.RUNNING, **changes))


def wake(tx: Tx, waiting: Run) -> None:
    """Lets a waiting step look again. To people it is still waiting, so its card isn't edited."""
    if runs.get(tx, waiting.id).version == waiting.version:
        runs.move(tx, waiting, RunState.RUNNING, wait=waiting.wait, wake_at=now())


def divert(tx: Tx, run: Run, member: Member) -> None:
    """Breaks off the open step, because something outside has made it pointless."""
    if step := steps.open_in(tx, run.id):
        _close_step(tx, run, step, "overtaken")
    begin(tx, run.but(turns={}), member)


def block(tx: Tx, run: Run, problem: Problem) -> None:
    stuck = problem if isinstance(problem, Stuck) else Stuck(str(problem))
    reason = str(stuck)
    facts = Facts.of(run).but(merging=False, needs_gate=stuck.needs_gate)
    account = account_of(run.graph, run.member)
    ending = {"reason": reason, "output": stuck.output}
    run = _end(tx, runs.annotate(tx, run.id, facts=facts), RunState.FAILED, account, ending)
    card = cards.get(tx, run.card)
    if card.lane is not Lane.DONE:
        cards.update(tx, card.id, blocked=reason)
    if facts.tried and run.member is Member.FIXER:
        grounds = " ".join((f"Tried: {', '.join(facts.tried)}.", *facts.climb.left_behind))
        decisions.add(tx, run.team, account, f"Escalated {card.id} to a person.", grounds, reason)
    blocked = Blocked(
        people=requests.concerned(tx, run),
        card=card.id,
        title=card.title,
        hits=() if facts.patch else facts.hits,
        culprit=facts.breakage.culprit,
        tried=facts.tried,
        has_patch=bool(facts.patch),
        **ending,
    )
    say(tx, run, account, blocked)
    publish(tx, card.id)


def cancel(tx: Tx, run: Run, actor: str, reason: str, lane: Lane = Lane.CANCELLED) -> None:
    run = _end(tx, run, RunState.CANCELLED, actor, {"reason": reason})
    cards.place(tx, run.card, lane, blocked=None)
    publish(tx, run.card)
    say(tx, run, Account.LEAD, Dropped(card=run.card, reason=reason, can_retry=lane is Lane.CANCELLED))


def succeed(tx: Tx, run: Run) -> Run:
    return _end(tx, run, RunState.SUCCEEDED, Account.ARCHIVIST, {"reason": ""})


def _end(tx: Tx, run: Run, state: RunState, actor: str, ending: dict[str, str]) -> Run:
    requests.void(tx, run, "the run ended")
    if step := steps.open_in(tx, run.id):
        _close_step(tx, run, step, state)
    if run.graph.start is not Member.REVIEWER:
        write_runbook(tx, run, ending["reason"])
    evidence.for_run(tx, run.id, actor, "run_ended", {"state": state, "usage": run.usage, **ending})
    run = runs.move(tx, run, state)
    live_card.refresh(tx, run, delay=0)
    return run


def _close_step(tx: Tx, run: Run, step: Step, outcome: str) -> None:
    steps.close(tx, step, outcome)
    evidence.for_run(
        tx, step.run, account_of(run.graph, step.member), "step_closed", {"outcome": outcome}, step.id
    )
