"""Requests for approval, and a row for each vote."""

from enum import StrEnum

from config.value import Value
from storage.database import Tx
from storage.table import Table


class Action(StrEnum):
    MERGE = "merge"
    SETUP = "setup"
    PUSH = "push"
    ROLLBACK = "rollback"
    REVIEW = "review"
    DISCARD = "discard"
    PROCEED = "next step"
    TEARDOWN = "teardown"
    AUTODISPOSE = "autodispose"

    @property
    def ends_team(self) -> bool:
        return self in (Action.TEARDOWN, Action.AUTODISPOSE)


class ApprovalState(StrEnum):
    PENDING = "pending"
    GRANTED = "granted"
    CONSUMED = "consumed"
    REJECTED = "rejected"
    REVISED = "revised"
    VOID = "void"
    EXPIRED = "expired"


class Choice(StrEnum):
    APPROVE = "approve"
    APPROVE_ANYWAY = "approve_anyway"
    REJECT = "reject"
    REVISE = "revise"

    @property
    def approves(self) -> bool:
        return self in (Choice.APPROVE, Choice.APPROVE_ANYWAY)


class Approval(Value):
    id: int = 0
    team: int
    run: int | None
    action: Action
    target: str
    sha: str
    requester: str
    # The people whose outside agents handed in changes for the card.
    authors: tuple[str, ...] = ()
    suspect: bool
    state: ApprovalState = ApprovalState.PENDING
    version: int = 0
    requested_at: int
    remind_at: int | None
    expires_at: int


class Vote(Value):
    approval: int
    person: str
    choice: Choice
    note: str
    event: str
    encrypted: bool
    at: int


_table = Table("approvals", Approval)
_votes = Table("votes", Vote)
add, get, add_vote = _table.insert, _table.get, _votes.insert


def change(tx: Tx, approval: Approval, **changes: object) -> Approval:
    if get(tx, approval.id).version != approval.version:
        raise ValueError(f"approval {approval.id} has changed since it was read")
    return _table.update(tx, approval.id, **changes, version=approval.version + 1)


def of_run(tx: Tx, run: int) -> list[Approval]:
    return _table.select(tx, "run = ? ORDER BY id", run)


def pending(tx: Tx, team: int | None = None) -> list[Approval]:
    return _table.select(tx, "state = 'pending' AND team = coalesce(?, team) ORDER BY team, id", team)


def due(tx: Tx, at: int) -> list[Approval]:
    return _table.select(tx, "state = 'pending' AND coalesce(remind_at, expires_at) <= ?", at)


def next_due(tx: Tx) -> int | None:
    at: int | None = tx.value(
        "SELECT min(coalesce(remind_at, expires_at)) FROM approvals WHERE state = 'pending'"
    )
    return at


def votes(tx: Tx, approval: int) -> list[Vote]:
    return _votes.select(tx, "approval = ? ORDER BY rowid", approval)
