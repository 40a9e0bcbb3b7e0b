"""Who has which right."""

from enum import IntEnum

from config.value import Value
from storage.database import Tx, now
from storage.table import Table

EVERY_TEAM = 0


class Rank(IntEnum):
    STRANGER = 0
    GUEST = 1
    MEMBER = 2
    MAINTAINER = 3
    OWNER = 4


class Grant(Value):
    person: str
    team: int
    rank: Rank
    expires_at: int | None = None


_table = Table("grants", Grant)
_CURRENT = "(expires_at IS NULL OR expires_at > ?)"


def put(tx: Tx, grant: Grant) -> None:
    remove(tx, grant)
    _table.insert(tx, grant)


def remove(tx: Tx, grant: Grant) -> None:
    _table.delete(tx, "person = ? AND team = ?", grant.person, grant.team)


def of_person(tx: Tx, person: str) -> list[Grant]:
    return _table.select(tx, f"person = ? AND {_CURRENT}", person, now())


def on_team(tx: Tx, team: int) -> list[Grant]:
    return _table.select(tx, f"team IN (0, ?) AND {_CURRENT} ORDER BY rank DESC, person", team, now())


def expired(tx: Tx) -> list[Grant]:
    return _table.select(tx, "expires_at <= ?", now())


def next_expiry(tx: Tx) -> int | None:
    at: int | None = tx.value("SELECT min(expires_at) FROM grants")
    return at
