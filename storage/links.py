"""Which cards wait for which, and the events that may end a wait."""

import json
from collections.abc import Collection

from storage.database import Tx


def add(tx: Tx, card: str, blocker: str) -> None:
    tx.execute(
        "INSERT OR IGNORE INTO links (card, blocker, team) SELECT ?, id, team FROM cards WHERE id = ?",
        (card, blocker),
    )


def remove(tx: Tx, card: str, blocker: str) -> bool:
    return tx.execute("DELETE FROM links WHERE card = ? AND blocker = ?", (card, blocker)).rowcount > 0


def release(tx: Tx, blocker: str) -> None:
    tx.execute("DELETE FROM links WHERE blocker = ?", (blocker,))


def drop_from(tx: Tx, team: int) -> None:
    """The team's cards wait for nothing any more."""
    tx.execute("DELETE FROM links WHERE card IN (SELECT id FROM cards WHERE team = ?)", (team,))


def blockers(tx: Tx, card: str) -> list[str]:
    """The unmerged cards that it waits for."""
    query = (
        "SELECT id FROM links JOIN cards ON id = blocker WHERE card = ? AND lane != 'done'"
        " ORDER BY prefix, number"
    )
    return [row[0] for row in tx.execute(query, (card,))]


def waiters(tx: Tx, blocker: str, cancelled_too: bool = False) -> list[str]:
    """The unfinished cards that wait for it."""
    query = (
        "SELECT id FROM links JOIN cards ON id = card"
        " WHERE blocker = ? AND (active OR (? AND lane = 'cancelled')) ORDER BY cards.rowid"
    )
    return [row[0] for row in tx.execute(query, (blocker, cancelled_too))]


def waiters_elsewhere(tx: Tx, team: int) -> list[str]:
    """Other teams' unfinished cards that wait for one of this team's."""
    query = (
        "SELECT DISTINCT card FROM links JOIN cards ON id = card"
        " WHERE links.team = ?1 AND active AND cards.team != ?1"
    )
    return [row[0] for row in tx.execute(query, (team,))]


def behind(tx: Tx, cards: Collection[str]) -> list[tuple[str, str]]:
    """The links of those cards, and of whatever they wait for, as pairs of a card and its blocker."""
    query = "SELECT card, blocker FROM json_each(?) CROSS JOIN links ON card = value"
    found: list[tuple[str, str]] = []
    known, frontier = {*cards}, [*cards]
    while frontier:
        pairs = [(card, blocker) for card, blocker in tx.execute(query, (json.dumps(frontier),))]
        frontier = [*{blocker for _, blocker in pairs} - known]
        known.update(frontier)
        found += pairs
    return found


def any_stirs(tx: Tx) -> bool:
    return bool(tx.value("SELECT 1 FROM stirs"))


def take_stirs(tx: Tx, most: int) -> list[tuple[int, str]]:
    """Teams that may have room, each with one of its cards that others wait for and that moved, or none."""
    query = "DELETE FROM stirs WHERE (team, card) IN (SELECT team, card FROM stirs LIMIT ?) RETURNING *"
    return [(team, card) for team, card in tx.execute(query, (most,))]
