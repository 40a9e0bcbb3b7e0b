"""Messages to the manager, what its model did about each, and what that cost."""

from config.value import Value
from storage.database import Tx, now
from storage.spending import DAY, Spent
from storage.table import Json, Table


class Order(Value):
    """A tool call of the model's. `command` is set once it has been run or put to the person."""

    id: str
    name: str
    # None where the model sent no JSON object.
    arguments: Json | None
    command: str = ""
    result: str | None = None
    failed: bool = False


class Turn(Value):
    # The model library's own form of the reply. Only the worker reads it.
    response: str
    said: str
    orders: tuple[Order, ...]


class Talk(Value):
    id: int = 0
    person: str
    room: str
    event: str
    thread: str | None = None
    text: str
    # Frozen at the first turn: providers cache, and some sign, what came before a reply.
    situation: Json | None = None
    turns: tuple[Turn, ...] = ()
    # What the order under way waits for, until `wake_at`.
    call: int | None = None
    confirmation: int | None = None
    retries: int = 0
    wake_at: int = 0
    closing: str = ""
    ended_at: int | None = None

    @property
    def orders(self) -> list[Order]:
        return [order for turn in self.turns for order in turn.orders]


class _Day(Value):
    id: int
    spent: Spent


_table, _days = Table("talks", Talk), Table("manager_spending", _Day)
get, update = _table.get, _table.update


def add(tx: Tx, talk: Talk) -> Talk:
    _table.delete(tx, "ended_at < ?", now() - DAY)
    return _table.insert(tx, talk)


def unanswered(tx: Tx, person: str) -> list[Talk]:
    return _table.select(tx, "person = ? AND ended_at IS NULL ORDER BY id", person)


def first_of_each(tx: Tx) -> list[int]:
    return [id for (id,) in tx.execute("SELECT min(id) FROM talks WHERE ended_at IS NULL GROUP BY person")]


def before(tx: Tx, talk: Talk, most: int) -> list[Talk]:
    """Of the last day, oldest first. What was said in one room is not brought into another."""
    clause = "person = ? AND room = ? AND id < ? AND ended_at > ? ORDER BY id DESC LIMIT ?"
    return _table.select(tx, clause, talk.person, talk.room, talk.id, now() - DAY, most)[::-1]


def spend(tx: Tx, spent: Spent) -> None:
    total = _total([spent_today(tx), spent])
    _days.delete(tx, "id = ?", now() // DAY)
    _days.insert(tx, _Day(id=now() // DAY, spent=total))


def spent_today(tx: Tx) -> Spent:
    return _total([day.spent for day in _days.select(tx, "id = ?", now() // DAY)])


def spent_ever(tx: Tx) -> Spent:
    return _total([day.spent for day in _days.select(tx, "true")])


def _total(parts: list[Spent]) -> Spent:
    return Spent(**{name: sum(getattr(part, name) for part in parts) for name in Spent.model_fields})
