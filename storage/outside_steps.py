"""What an outside agent has done with its step so far."""

from config.value import Value
from storage.database import Tx
from storage.table import Table


class OutsideStep(Value):
    """`id` is the step's. `change` is the commit that was handed in, and closing sets `outcome`."""

    id: int
    due_at: int
    opened_by: str = ""
    change: str = ""
    outcome: str = ""
    summary: str = ""


_table = Table("outside_steps", OutsideStep)
add, update = _table.insert, _table.update


def find(tx: Tx, step: int) -> OutsideStep | None:
    return _table.first(tx, "id = ?", step)


def waiting_runs(tx: Tx) -> list[tuple[int, int]]:
    """Each run that waits for an outside agent, and its team. Oldest first."""
    query = "SELECT id, team FROM runs INDEXED BY runs_live WHERE ended_at IS NULL AND wait = 'outside'"
    return sorted(map(tuple, tx.execute(query)))


def authors(tx: Tx, card: str) -> tuple[str, ...]:
    """Over all of the card's runs, since a retry keeps the patch."""
    rows = tx.execute(
        "SELECT DISTINCT opened_by FROM runs JOIN steps ON steps.run = runs.id"
        " JOIN outside_steps ON outside_steps.id = steps.id WHERE card = ? AND change != ''",
        (card,),
    )
    return tuple(person for (person,) in rows)


def claims(tx: Tx, chain: str, about: str) -> list[tuple[int, str]]:
    """The step and the payload's hash of each."""
    rows = tx.execute(
        "SELECT step, payload_hash FROM evidence"
        " WHERE chain = ? AND kind = 'claim' AND json_extract(payload, '$.about') = ?",
        (chain, about),
    )
    return list(map(tuple, rows))
