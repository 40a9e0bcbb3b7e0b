"""The boards."""

from collections import defaultdict
from enum import StrEnum

from config.value import Value
from storage.database import Tx
from storage.table import Table


class Lane(StrEnum):
    BACKLOG = "backlog"
    READY = "ready"
    IN_PROGRESS = "in_progress"
    IN_REVIEW = "in_review"
    DONE = "done"
    CANCELLED = "cancelled"
    # Other people's pull requests. They are not the team's to merge, so they never leave it.
    REVIEWS = "reviews"


class Kind(StrEnum):
    FIX = "fix"
    REPAIR = "repair"
    CHECK = "check"
    ROLLBACK = "rollback"
    REVIEW = "review"


class Details(Value):
    """The request, frozen at intake."""

    text: str = ""
    accept: tuple[str, ...] = ()
    difficulty: str = ""
    branch: str = ""
    # Where on GitHub it came from: an issue, a pull request to review, or the checks that failed on `commit`.
    url: str = ""
    issue: int = 0
    pull: int = 0
    checks: tuple[str, ...] = ()
    commit: str = ""
    # The card that a rollback undoes. It took its branch from `since` to `commit`.
    undoes: str = ""
    since: str = ""


class Card(Value):
    id: str
    team: int
    prefix: str
    number: int
    kind: Kind
    title: str
    requester: str
    lane: Lane = Lane.READY
    blocked: str | None = None
    details: Details = Details()


_table = Table("cards", Card)
add, get, update = _table.insert, _table.get, _table.update


def place(tx: Tx, id: str, lane: Lane, **changes: object) -> None:
    update(tx, id, lane=Lane.REVIEWS if get(tx, id).kind is Kind.REVIEW else lane, **changes)


def next_number(tx: Tx, prefix: str) -> int:
    """Counted by name, so that a new team with an old name reuses no card's id."""
    return int(tx.value("SELECT coalesce(max(number), 0) + 1 FROM cards WHERE prefix = ?", prefix))


def find(tx: Tx, id: str) -> Card | None:
    return _table.first(tx, "id = ?", id)


def newest_in(tx: Tx, team: int, lane: Lane, most: int = -1) -> list[Card]:
    return _table.select(tx, "team = ? AND lane = ? ORDER BY number DESC LIMIT ?", team, lane, most)


def blocked(tx: Tx, team: int) -> list[Card]:
    return _table.select(tx, "team = ? AND blocked IS NOT NULL ORDER BY rowid DESC", team)


def teams_with_blocked(tx: Tx) -> set[int]:
    return {row[0] for row in tx.execute("SELECT DISTINCT team FROM cards WHERE blocked IS NOT NULL")}


def lane_counts(tx: Tx, team: int | None = None) -> dict[int, dict[Lane, int]]:
    """For each team that has cards, or for the one team."""
    clause, arguments = ("", ()) if team is None else ("WHERE team = ?", (team,))
    counts: dict[int, dict[Lane, int]] = defaultdict(dict)
    query = f"SELECT team, lane, count(*) FROM cards {clause} GROUP BY team, lane"
    for id, lane, count in tx.execute(query, arguments):
        counts[id][Lane(lane)] = count
    return counts
