"""One reminder, then expiry."""

from functools import partial

from agents.approval import requests
from agents.engine import transitions
from agents.messages.approvals import Reminder
from agents.messages.post import say
from config.accounts import Account
from config.problem import Problem
from storage import approvals, outbox, runs
from storage.approvals import Approval, ApprovalState
from storage.database import Tx, now


def remind_and_expire(tx: Tx) -> list[Exception]:
    """Returns the failures, so that one team's holds up no other's deadline."""
    failures = [tx.attempt(partial(_meet, tx, approval)) for approval in approvals.due(tx, now())]
    return list(filter(None, failures))


def _meet(tx: Tx, approval: Approval) -> None:
    if approval.expires_at > now():
        _remind(tx, approvals.change(tx, approval, remind_at=None))
        return
    requests.settle(tx, approval, ApprovalState.EXPIRED, Account.LEAD)
    if approval.run:
        expired = Problem("The request for approval expired with no decision. The work is kept.")
        transitions.block(tx, runs.get(tx, approval.run), expired)


def _remind(tx: Tx, approval: Approval) -> None:
    assert approval.run, "only a run's requests have a reminder"
    run, answered = runs.get(tx, approval.run), requests.approvers(tx, approval)
    letter = outbox.marked(tx, requests.marker_of(approval.id))
    reminder = Reminder(
        people=tuple(person for person in requests.deciders(tx, approval) if person not in answered),
        card=run.card,
        action=approval.action,
        room=letter.room if letter else None,
        event=letter.event if letter else None,
        seconds_left=(approval.expires_at - now()) // 1000,
    )
    say(tx, run, Account.LEAD, reminder)
