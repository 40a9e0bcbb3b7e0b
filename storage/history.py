"""Reads for someone who browses: by numbers that may name nothing, and a page at a time."""

from typing import NamedTuple

from storage.approvals import Approval
from storage.cards import Card, Lane
from storage.database import Tx
from storage.evidence import Record, run_chain
from storage.runs import Run, RunState
from storage.table import Table

_runs, _approvals, _records = Table("runs", Run), Table("approvals", Approval), Table("evidence", Record)
_cards = Table("cards", Card)


class Try(NamedTuple):
    id: int
    state: RunState


def version(tx: Tx) -> int:
    """Changes whenever another connection commits."""
    return int(tx.value("PRAGMA data_version"))


def run(tx: Tx, id: int) -> Run | None:
    return _runs.first(tx, "id = ?", id)


def approval(tx: Tx, id: int) -> Approval | None:
    return _approvals.first(tx, "id = ?", id)


def tries(tx: Tx, card: str) -> list[Try]:
    rows = tx.execute("SELECT id, state FROM runs WHERE card = ? ORDER BY id", (card,))
    return [Try(id, RunState(state)) for id, state in rows]


def records(tx: Tx, run: int, first: int, most: int) -> list[Record]:
    return _records.select(
        tx, "chain = ? AND number >= ? ORDER BY number LIMIT ?", run_chain(run), first, most
    )


def lane(tx: Tx, team: int, lane: Lane, skip: int, most: int) -> list[Card]:
    clause = "team = ? AND lane = ? ORDER BY number DESC LIMIT ? OFFSET ?"
    return _cards.select(tx, clause, team, lane, most, skip)
