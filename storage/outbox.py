"""What is to be written outside. Letters of one lane leave in order; a sent one keeps only its address."""

from enum import StrEnum

from config.accounts import Account
from config.value import Value
from storage.database import Tx, now
from storage.table import Json, Table


class LetterState(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    FAILED = "failed"


class Letter(Value):
    """`thread` and `target` (what it edits, answers or reacts to) are event ids or letters' markers."""

    id: int = 0
    marker: str
    place: str
    lane: str
    priority: int
    account: Account
    thread: str | None = None
    target: str | None = None
    run: int | None = None
    approval: int | None = None
    type: str
    state: LetterState = LetterState.WAITING
    created_at: int
    not_before: int = 0
    room: str | None = None
    event: str | None = None
    # When it came back through the inbox, by the homeserver's clock. Kept for requests for approval.
    heard_at: int | None = None
    payload: Json

    @property
    def stamp(self) -> str:
        """What it is known by outside. A restored home uses markers again, but never at the same time."""
        return f"{self.created_at}.{self.marker}"


_table = Table("outbox", Letter)
add = _table.insert


def marked(tx: Tx, marker: str) -> Letter | None:
    return _table.first(tx, "marker = ?", marker)


def stamped(tx: Tx, stamp: str) -> Letter | None:
    letter = marked(tx, stamp.partition(".")[2])
    return letter if letter and letter.stamp == stamp else None


def sent_as(tx: Tx, event: str) -> Letter | None:
    return _table.first(tx, "event = ?", event)


def settle(tx: Tx, letter: Letter, state: LetterState, room: str | None, event: str | None) -> None:
    _table.update(tx, letter.id, state=state, room=room, event=event, payload={})


def mark_heard(tx: Tx, letter: Letter, at: int) -> None:
    _table.update(tx, letter.id, heard_at=at)


def withdraw(tx: Tx, lane: str) -> int | None:
    """Drops the lane's unsent letters, and returns when the first was due."""
    due: int | None = tx.value(
        "SELECT min(not_before) FROM outbox WHERE state = 'waiting' AND lane = ?", lane
    )
    _table.delete(tx, "state = 'waiting' AND lane = ?", lane)
    return due


def remove(tx: Tx, letter: Letter) -> None:
    _table.delete(tx, "id = ?", letter.id)


def waiting_for(tx: Tx, place: str) -> list[Letter]:
    return _table.select(tx, "state = 'waiting' AND place = ? ORDER BY lane, id", place)


def heads(tx: Tx) -> list[Letter]:
    """The first letter of each lane, without its payload. It is as urgent as the most urgent behind it."""
    columns = ", ".join(name for name in Letter.model_fields if name != "payload")
    rows = tx.execute(
        f"SELECT {columns} FROM outbox JOIN (SELECT min(id) AS head, max(priority) AS urgency FROM outbox"
        " WHERE state = 'waiting' GROUP BY lane) ON id = head ORDER BY urgency DESC, id"
    )
    return [Letter(**row, payload={}) for row in rows]


def any_due(tx: Tx) -> bool:
    return bool(tx.value("SELECT 1 FROM outbox WHERE state = 'waiting' AND not_before <= ?", now()))


def stale(tx: Tx, before: int, after: int, most: int) -> list[int]:
    """The next ids of old letters that nothing can refer to any more.

    A marker with a dash is a name, such as that of a thread or a request, which a reply or the rule of
    "once, ever" may still need. It lasts as long as its team, unless it only kept trouble from repeating.
    """
    query = """
        SELECT id FROM outbox WHERE id > ? AND state != 'waiting' AND created_at < ?
        AND (marker NOT LIKE '%-%' OR marker LIKE 'trouble-%'
             OR place IN (SELECT 'team:' || id FROM teams WHERE state = 'closed'))
        AND NOT EXISTS (SELECT 1 FROM runs WHERE runs.id = run AND ended_at IS NULL)
        AND marker NOT IN (SELECT target FROM outbox WHERE state = 'waiting' AND target IS NOT NULL)
        ORDER BY id LIMIT ?
    """
    return [id for (id,) in tx.execute(query, (after, before, most))]


def forget(tx: Tx, ids: list[int]) -> None:
    for id in ids:
        # A mark of the same name holds what a reaction on the letter stood for.
        tx.execute("DELETE FROM marks WHERE name = (SELECT marker FROM outbox WHERE id = ?)", (id,))
        tx.execute("DELETE FROM outbox WHERE id = ?", (id,))


def marked_from(tx: Tx, start: str) -> list[Letter]:
    return _table.select(tx, "marker GLOB ? ORDER BY id", f"{start}*")
