"""What an agent can write. All of it enters the record as a claim, and none of it as a result."""

from agents.engine import live_card, transitions
from agents.facts import Facts
from agents.outside import seats
from agents.outside.seats import Seat
from agents.outside.tools import STUCK
from config.graph import Member, NodeType, Outcome
from config.problem import Problem
from storage import chain, evidence, outside_steps, runbooks, runs, steps, teams
from storage.database import Tx, now
from storage.outside_steps import OutsideStep
from storage.runbooks import Runbook
from storage.runs import Run, WaitsFor
from storage.table import Json

# In one run, by what the claim is about. The graph bounds the claims about steps.
MOST_CLAIMS = {"note": 200, "runbook": 5, "change": 50, "attempt": 200}


def open_step(tx: Tx, seat: Seat, doing: str) -> Json:
    run, step = _own(tx, seat, opened=False)
    if not step or step.opened_by != seat.person:
        _claim(tx, seat, "step" if step else "attempt", state="opened", doing=doing)
    if step and step.opened_by != seat.person:
        due_at = now() + 1000 * run.policy.outside_wait
        step = outside_steps.update(tx, step.id, opened_by=seat.person, change="", due_at=due_at)
        transitions.wait(tx, run, WaitsFor.OUTSIDE, due_at)
    live_card.show_progress(tx, run, tx.redactor.text(doing) or "at work")
    left = {"seconds_left": (step.due_at - now()) // 1000} if step else {}
    return {"member": seat.member, "outcomes": _outcomes(seat, run), **left}


def append_claim(tx: Tx, seat: Seat, text: str) -> Json:
    _own(tx, seat)
    _claim(tx, seat, "note", text=text)
    return {"recorded_as": "a claim"}


def write_runbook(tx: Tx, seat: Seat, title: str, text: str) -> Json:
    """The mark is in the title and the text, so it goes wherever either is shown or put in a prompt."""
    run, _ = _own(tx, seat)
    author = f"an outside {seat.member} of {seat.person}" if seat.person else "a coder"
    # With no paths and no merge, it gives no file a higher rank.
    runbook = Runbook(
        source=teams.get(tx, run.team).source,
        card=run.card,
        title=f"An agent's note: {tx.redactor.text(' '.join(title.split()))}",
        text=f"Written by {author}. Nothing below was checked.\n{tx.redactor.text(text)}",
        merged=False,
        paths=(),
    )
    if _claim(tx, seat, "runbook", title=title, text=text):
        runbooks.add(tx, runbook)
    return {"title": runbook.title}


def may_hand_in(tx: Tx, seat: Seat) -> tuple[Run, OutsideStep]:
    run, step = _own(tx, seat)
    if seat.member != Member.FIXER and run.graph.nodes[seat.member].type is not NodeType.WRITER:
        raise Problem(f"The {seat.member} only reads. Say what should change when you close your step.")
    assert step, "a coder has no such tool"
    _require_room(tx, seat, "change")
    return run, step


def hand_in(tx: Tx, seat: Seat, step: int, commit: str) -> Json:
    if may_hand_in(tx, seat)[1].id != step:
        raise Problem("The step ended meanwhile. See read_checks.")
    outside_steps.update(tx, step, change=commit)
    _claim(tx, seat, "change", commit=commit)
    return {"commit": commit, "next": "Call request_approval, or hand in another change in its place."}


def close_step(tx: Tx, seat: Seat, outcome: str, summary: str) -> Json:
    """A coder's step is the fixer's, and goes on: what ends is its attempt."""
    run, step = _own(tx, seat)
    if outcome not in (allowed := _outcomes(seat, run)):
        raise Problem(f"`outcome` is one of {', '.join(allowed)}. Verdicts and approvals are not yours.")
    if step and seat.member == Member.FIXER and outcome != STUCK and not step.change:
        raise Problem(f"There is no change yet. Call hand_in first, or close the step as `{STUCK}`.")
    _claim(tx, seat, "step" if step else "attempt", state="closed", outcome=outcome, summary=summary)
    if not step:
        return {"closed": outcome}
    outside_steps.update(tx, step.id, outcome=outcome, summary=tx.redactor.text(summary))
    transitions.resume(tx, run)
    return {"closed": outcome, "next": "read_checks with `wait` tells you what comes of it."}


def request_approval(tx: Tx, seat: Seat, summary: str) -> Json:
    """The graph leads to the verdict and then to people. No call skips the one, or answers for the other."""
    run, _ = _own(tx, seat)
    if seat.member != Member.FIXER and not Facts.of(run).patch:
        raise Problem("The run has no change to approve yet. Call close_step.")
    return close_step(tx, seat, Outcome.DONE, summary)


def _own(tx: Tx, seat: Seat, opened: bool = True) -> tuple[Run, OutsideStep | None]:
    run = runs.get(tx, seat.run)
    if not seat.person:
        if (current := steps.open_in(tx, run.id)) and current.id == seat.step:
            return run, None
        raise Problem("Your step has ended.")
    seats.require_standing(tx, seat.token)
    step = seats.awaited(tx, run) if run.member == seat.member else None
    if step is None:
        raise Problem(f"It is not the {seat.member}'s turn. read_checks with `wait` tells you when it is.")
    if opened and step.opened_by != seat.person:
        raise Problem("Call open_step first.")
    return run, step


def _outcomes(seat: Seat, run: Run) -> list[str]:
    judges = run.graph.nodes[seat.member].type is NodeType.READER
    return [Outcome.DONE, *([Outcome.SENT_BACK] if judges else []), STUCK]


def _require_room(tx: Tx, seat: Seat, about: str) -> None:
    most = MOST_CLAIMS.get(about)
    if most and len(outside_steps.claims(tx, evidence.run_chain(seat.run), about)) >= most:
        raise Problem(f"A run takes {most} {about} records from agents, and has them. Finish your work.")


def _claim(tx: Tx, seat: Seat, about: str, **said: str) -> bool:
    """False for a repeat within the step, since a call whose answer was lost is made again."""
    step = steps.open_in(tx, seat.run)
    assert step, "`_own` has found it open"
    payload = tx.redactor.json({"about": about, "by": seat.person or "a coder", **said})
    if (step.id, chain.digest(payload)) in outside_steps.claims(tx, evidence.run_chain(seat.run), about):
        return False
    _require_room(tx, seat, about)
    evidence.for_run(tx, seat.run, seat.actor, "claim", payload, step.id)
    return True
