"""The append-only record: one chain for each run, one for each team, and one for the installation."""

from typing import Any

from pydantic_core import to_jsonable_python

from config.value import Value
from storage import chain as hashing
from storage.database import Tx, now
from storage.table import Json, Table

HOME_CHAIN = "home"


class Record(Value):
    chain: str
    number: int
    run: int | None
    step: int | None
    actor: str
    kind: str
    at: int
    payload: Json
    payload_hash: str
    previous: str
    hash: str


_table = Table("evidence", Record)


def run_chain(run: int) -> str:
    return f"run:{run}"


def team_chain(team: int) -> str:
    return f"team:{team}"


def for_run(tx: Tx, run: int, actor: str, kind: str, payload: Any, step: int | None = None) -> Record:
    return _append(tx, run_chain(run), actor, kind, payload, run, step)


def for_team(tx: Tx, team: int | None, actor: str, kind: str, payload: Any) -> Record:
    """Without a team, the act concerns them all."""
    return _append(tx, team_chain(team) if team else HOME_CHAIN, actor, kind, payload, None, None)


def _append(
    tx: Tx, chain: str, actor: str, kind: str, payload: Any, run: int | None, step: int | None
) -> Record:
    query = "SELECT number, hash FROM evidence WHERE chain = ? ORDER BY number DESC LIMIT 1"
    number, previous = tx.execute(query, (chain,)).fetchone() or (0, hashing.START)
    payload = tx.redactor.json(to_jsonable_python(payload))
    fields = {
        "chain": chain,
        "number": number + 1,
        "run": run,
        "step": step,
        "actor": str(actor),
        "kind": kind,
        "at": now(),
        "payload": payload,
        "payload_hash": hashing.digest(payload),
        "previous": previous,
    }
    tx.touched.add(f"evidence:{kind}")
    return _table.insert(tx, Record(**fields, hash=hashing.record_hash(fields)))


def whole(tx: Tx, chain: str) -> list[Record]:
    return _table.select(tx, "chain = ? ORDER BY number", chain)


def of_kind(tx: Tx, chain: str, kind: str) -> list[Record]:
    return _table.select(tx, "chain = ? AND kind = ? ORDER BY number", chain, kind)


def newest(tx: Tx, chain: str) -> Record:
    (record,) = _table.select(tx, "chain = ? ORDER BY number DESC LIMIT 1", chain)
    return record


def last(tx: Tx, chain: str, kind: str) -> Record | None:
    return _table.first(tx, "chain = ? AND kind = ? ORDER BY number DESC", chain, kind)
