"""A team's background work that belongs to no run. A row lasts until the work's result is committed."""

from config.value import Value
from storage.database import Tx
from storage.table import Json, Table


class StoredErrand(Value):
    id: int = 0
    team: int
    type: str
    payload: Json
    retries: int = 0
    wake_at: int = 0


_table = Table("errands", StoredErrand)
add, update = _table.insert, _table.update


def find(tx: Tx, id: int) -> StoredErrand | None:
    return _table.first(tx, "id = ?", id)


def due_times(tx: Tx) -> dict[int, int]:
    return dict(map(tuple, tx.execute("SELECT id, wake_at FROM errands")))


def remove(tx: Tx, id: int) -> None:
    _table.delete(tx, "id = ?", id)


def drop(tx: Tx, team: int, type: str | None = None) -> None:
    _table.delete(tx, "team = ? AND type = coalesce(?, type)", team, type)
