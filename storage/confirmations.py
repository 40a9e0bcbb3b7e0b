"""Commands that a model or a program wants to run, and that wait for the person's word."""

from enum import StrEnum

from config.value import Value
from storage.database import Tx, now
from storage.spending import DAY
from storage.table import Json, Table


class ConfirmationState(StrEnum):
    PENDING = "pending"
    CONFIRMED = "confirmed"
    DECLINED = "declined"


class Confirmation(Value):
    id: int = 0
    person: str
    name: str
    arguments: Json
    # As the person was shown it.
    command: str
    # A name can pass to a new team while the question is open.
    teams: tuple[int, ...]
    reply_to: Json
    state: ConfirmationState = ConfirmationState.PENDING
    expires_at: int

    @property
    def is_open(self) -> bool:
        return self.state is ConfirmationState.PENDING and now() < self.expires_at


_table = Table("confirmations", Confirmation)
update = _table.update


def add(tx: Tx, confirmation: Confirmation) -> Confirmation:
    _table.delete(tx, "expires_at < ?", now() - DAY)
    return _table.insert(tx, confirmation)


def find(tx: Tx, id: int) -> Confirmation | None:
    return _table.first(tx, "id = ?", id)


def open_for(tx: Tx, person: str) -> list[Confirmation]:
    return _table.select(tx, "person = ? AND state = 'pending' AND expires_at > ?", person, now())
