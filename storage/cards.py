"""The boards."""

from collections import defaultdict
from enum import StrEnum

from config.value import Value
from storage import marks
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


UNFINISHED = (Lane.BACKLOG, Lane.READY, Lane.IN_PROGRESS, Lane.IN_REVIEW)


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
    # The request has changed since the card's last run, so the next takes nothing over from that.
    rewritten: bool = False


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
    foundation: bool = False
    # The card that the lead split this one from.
    parent: str | None = None
    # Who asked for it to start, while it waits for its blockers or for room.
    queued_by: str | None = None

    @property
    def queued(self) -> bool:
        return self.queued_by is not None and self.lane in (Lane.BACKLOG, Lane.READY)


_table = Table("cards", Card)
add, get, update = _table.insert, _table.get, _table.update


def place(tx: Tx, id: str, lane: Lane, **changes: object) -> None:
    lane = Lane.REVIEWS if get(tx, id).kind is Kind.REVIEW else lane
    update(tx, id, lane=lane, **{"queued_by": None} | changes)


def next_number(tx: Tx, prefix: str) -> int:
    """Counted by name, so that a new team with an old name reuses no card's id."""
    highest = tx.value("SELECT coalesce(max(number), 0) FROM cards WHERE prefix = ?", prefix)
    # A restored home doesn't hold the cards that were made after its backup.
    return max(int(highest), int(marks.get(tx, f"cards-lost:{prefix}") or 0)) + 1


def find(tx: Tx, id: str) -> Card | None:
    return _table.first(tx, "id = ?", id)


def newest_in(tx: Tx, team: int, lane: Lane, most: int = -1) -> list[Card]:
    return _table.select(tx, "team = ? AND lane = ? ORDER BY number DESC LIMIT ?", team, lane, most)


def blocked(tx: Tx, team: int) -> list[Card]:
    return _table.select(tx, "team = ? AND blocked IS NOT NULL ORDER BY rowid DESC", team)


def under_way(tx: Tx, team: int, kind: Kind) -> list[Card]:
    live = "SELECT card FROM runs WHERE team = ? AND ended_at IS NULL"
    return _table.select(tx, f"id IN ({live}) AND kind = ? ORDER BY number", team, kind)


def teams_with_blocked(tx: Tx) -> set[int]:
    return {row[0] for row in tx.execute("SELECT DISTINCT team FROM cards WHERE blocked IS NOT NULL")}


def parts_of(tx: Tx, parent: str) -> list[Card]:
    return _table.select(tx, "parent = ? ORDER BY number", parent)


def next_queued(tx: Tx, team: int) -> Card | None:
    """Foundation cards go first, and then the oldest."""
    clause = "team = ? AND lane = 'ready' AND queued_by IS NOT NULL ORDER BY foundation DESC, number"
    return _table.first(tx, clause, team)


def lane_counts(tx: Tx, team: int | None = None) -> dict[int, dict[Lane, int]]:
    """For each team that has cards, or for the one team."""
    clause, arguments = ("", ()) if team is None else ("AND team = ?", (team,))
    lanes = {lane.value: lane for lane in Lane}
    counts: dict[int, dict[Lane, int]] = defaultdict(dict)
    for id, lane, count in tx.execute(f"SELECT * FROM lane_counts WHERE cards > 0 {clause}", arguments):
        counts[id][lanes[lane]] = count
    return counts
