"""Commands that were run as tools, and the replies that are kept for their callers."""

from config.value import Value
from storage.database import Tx, now
from storage.table import Json, Table


class Listener(Value):
    id: int = 0
    # The replies go to the caller alone, and not to chat as well.
    quiet: bool
    until: int


class Answer(Value):
    id: int = 0
    call: int
    type: str
    message: Json


_calls = Table("calls", Listener)
_answers = Table("answers", Answer)
add_answer = _answers.insert


def listen(tx: Tx, seconds: float, quiet: bool) -> int:
    _calls.delete(tx, "until < ?", now() - 86_400_000)
    return _calls.insert(tx, Listener(quiet=quiet, until=now() + int(1000 * seconds))).id


def listener(tx: Tx, call: int) -> Listener | None:
    return _calls.first(tx, "id = ? AND (until > ? OR NOT quiet)", call, now())


def hang_up(tx: Tx, call: int) -> list[Answer]:
    answers = _answers.select(tx, "call = ? ORDER BY id", call)
    _calls.delete(tx, "id = ?", call)
    return answers


def is_owed(tx: Tx, call: int) -> bool:
    """Whether an errand, or a team's room that is being opened, has yet to answer."""
    return bool(
        tx.value(
            "SELECT 1 FROM errands WHERE json_extract(payload, '$.reply_to.call') = ?1 UNION ALL"
            " SELECT 1 FROM marks WHERE name GLOB 'spinup:*' AND json_extract(value, '$.call') = ?1",
            call,
        )
    )
