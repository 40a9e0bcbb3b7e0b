"""What has happened to cards, how much of it each person has seen, and who watches for more."""

import json
from collections.abc import Collection
from enum import StrEnum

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


_watches = Table("watches", Watch)
add_watch, update_watch = _watches.insert, _watches.update


def unseen(tx: Tx, person: str, teams: Collection[int] | None) -> dict[Happened, list[str]]:
    """Cards, the newest news first. One that the person never heard of has appeared, not been unblocked."""
    seen = dict(map(tuple, tx.execute("SELECT team, upto FROM news_seen WHERE person = ?", (person,))))
    floor = max(seen.get(EVERY_TEAM, 0), min((seen.get(team, 0) for team in teams or ()), default=0))
    rows = tx.execute(
        "SELECT iif(what = 'unblocked' AND born > max(?1, coalesce(upto, 0)), 'appeared', what), card"
        " FROM news LEFT JOIN news_seen ON person = ?2 AND news_seen.team = news.team"
        " WHERE id > ?1 AND id > coalesce(upto, 0)"
        " AND (?3 IS NULL OR news.team IN (SELECT value FROM json_each(?3))) ORDER BY id DESC",
        (floor, person, None if teams is None else json.dumps([*teams])),
    )
    found: dict[Happened, list[str]] = {what: [] for what in Happened}
    for what, card in rows:
        found[what].append(card)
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
