"""Pairs a person's `edit` with the file that they upload, whichever of the two comes first."""

from config.value import Value
from storage.database import Tx, now
from storage.table import Json, Table

PAIRED_WITHIN = 600


class Upload(Value):
    id: int = 0
    room: str
    person: str
    # By the homeserver's clock, so that a pair that was sent while the bots were down is still one.
    at: int
    file: Json | None = None
    team: int | None = None
    reply_to: Json | None = None


_table = Table("uploads", Upload)
_UNPAIRED = "(file IS NULL OR team IS NULL)"
_HALF = f"room = ? AND person = ? AND {_UNPAIRED}"


def offer(tx: Tx, half: Upload) -> Upload:
    """Completes the pair, or waits for its other half in place of any earlier one."""
    other = _table.first(tx, f"{_HALF} AND at > ?", half.room, half.person, half.at - PAIRED_WITHIN * 1000)
    forget(tx, half.room, half.person)
    _table.delete(tx, f"{_UNPAIRED} AND at < ?", min(half.at, now()) - PAIRED_WITHIN * 1000)
    if other and (other.file is None) != (half.file is None):
        half = half.but(
            file=half.file or other.file,
            team=half.team or other.team,
            reply_to=half.reply_to or other.reply_to,
        )
    return _table.insert(tx, half)


def forget(tx: Tx, room: str, person: str) -> None:
    _table.delete(tx, _HALF, room, person)


def paired(tx: Tx) -> list[Upload]:
    return _table.select(tx, "file IS NOT NULL AND team IS NOT NULL ORDER BY id")


def remove(tx: Tx, id: int) -> None:
    _table.delete(tx, "id = ?", id)
