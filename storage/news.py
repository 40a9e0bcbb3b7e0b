"""What has happened to cards, how much of it each person has seen, and who watches for more."""

import json
from collections.abc import Collection
from enum import StrEnum
from typing import NamedTuple

from config.value import Value
from storage.database import Tx
from storage.grants import EVERY_TEAM
from storage.table import Table


class Happened(StrEnum):
    MERGED = "merged"
    BLOCKED = "blocked"
    UNBLOCKED = "unblocked"
    APPEARED = "appeared"
    CANCELLED = "cancelled"


class Watch(Value):
    id: int = 0
    person: str
    team: int
    seconds: int
    due_at: int


class Unseen(NamedTuple):
    newest: list[str]
    total: int


_BOOKMARK = "coalesce((SELECT upto FROM news_seen WHERE person = :person AND team = news.team), 0)"
# What is newer than every bookmark needs none looked up.
_UNSEEN = (
    f"id > :floor AND (id > :ceiling OR id > {_BOOKMARK})"
    " AND (:teams IS NULL OR team IN (SELECT value FROM json_each(:teams)))"
)
_NEW = f"born > max(:floor, {_BOOKMARK})"
_KINDS = {
    Happened.APPEARED: f"what IN ('appeared', 'unblocked') AND (what = 'appeared' OR {_NEW})",
    Happened.UNBLOCKED: f"what = 'unblocked' AND NOT {_NEW}",
}

_watches = Table("watches", Watch)
add_watch, update_watch = _watches.insert, _watches.update


def unseen(tx: Tx, person: str, teams: Collection[int] | None, most: int) -> dict[Happened, Unseen]:
    """A card that the person never heard of has appeared, not been unblocked."""
    seen = dict(map(tuple, tx.execute("SELECT team, upto FROM news_seen WHERE person = ?", (person,))))
    terms = {
        "person": person,
        "teams": None if teams is None else json.dumps([*teams]),
        "floor": max(seen.get(EVERY_TEAM, 0), min((seen.get(team, 0) for team in teams or ()), default=0)),
        "ceiling": max(seen.values(), default=0),
        "most": most,
    }
    found = {}
    for what in Happened:
        rows = f"FROM news INDEXED BY news_by_what WHERE {_KINDS.get(what, 'what = :what')} AND {_UNSEEN}"
        asked = terms | {"what": what}
        if total := tx.execute(f"SELECT count(*) {rows}", asked).fetchone()[0]:
            newest = tx.execute(f"SELECT card {rows} ORDER BY id DESC LIMIT :most", asked)
            found[what] = Unseen([card for (card,) in newest], total)
    return found


def mark_seen(tx: Tx, person: str, team: int) -> None:
    tx.execute("REPLACE INTO news_seen SELECT ?, ?, coalesce(max(id), 0) FROM news", (person, team))


def watch_of(tx: Tx, person: str, team: int) -> Watch | None:
    return _watches.first(tx, "person = ? AND team = ?", person, team)


def stop_watching(tx: Tx, person: str, team: int | None) -> bool:
    """With None, every watch of the person's."""
    return _watches.delete(tx, "person = ? AND team = coalesce(?, team)", person, team)


def due_watches(tx: Tx, at: int, most: int) -> list[Watch]:
    return _watches.select(tx, "due_at <= ? ORDER BY due_at LIMIT ?", at, most)


def next_watch_at(tx: Tx) -> int | None:
    at: int | None = tx.value("SELECT min(due_at) FROM watches")
    return at
