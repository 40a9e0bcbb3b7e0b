"""The jobs that are out with Temporal, so that a restart can pick them up."""

from config.value import Value
from storage.database import Tx
from storage.table import Json, Table


class StoredPosting(Value):
    id: str
    # The same for the same work, whenever it is asked for.
    name: str
    team: int
    payer: Json | None = None
    # What each worker's shift has been charged so far.
    counted: Json = {}
    ending: Json | None = None


_table = Table("postings", StoredPosting)
add = _table.insert


def every(tx: Tx) -> list[StoredPosting]:
    return _table.select(tx, "true")


def note(tx: Tx, id: str, /, **changes: object) -> None:
    """A worker's last word can come after the posting is gone."""
    if _table.first(tx, "id = ?", id):
        _table.update(tx, id, **changes)


def remove(tx: Tx, id: str) -> None:
    _table.delete(tx, "id = ?", id)
