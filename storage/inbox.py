"""Outside events, stored before they are acted on. A handled one keeps only its key, against repeats."""

from typing import NamedTuple

from storage.database import Tx, now


class Received(NamedTuple):
    id: int
    payload: str


def add(tx: Tx, origin: str, key: str, payload: str) -> None:
    query = "INSERT OR IGNORE INTO inbox (key, origin, at, payload) VALUES (?, ?, ?, ?)"
    if tx.execute(query, (key, origin, now(), payload)).rowcount:
        tx.touched.add(f"inbox:{origin}")


def oldest(tx: Tx, origin: str, most: int) -> list[Received]:
    query = "SELECT id, payload FROM inbox WHERE origin = ? AND payload IS NOT NULL ORDER BY id LIMIT ?"
    return [Received(*row) for row in tx.execute(query, (origin, most))]


def mark_handled(tx: Tx, *ids: int) -> None:
    for id in ids:
        tx.execute("UPDATE inbox SET payload = NULL WHERE id = ?", (id,))


def stale(tx: Tx, before: int, after: int, most: int) -> list[int]:
    """The next ids of handled events that are too old to be sent again."""
    query = "SELECT id FROM inbox WHERE id > ? AND payload IS NULL AND at < ? ORDER BY id LIMIT ?"
    return [id for (id,) in tx.execute(query, (after, before, most))]


def forget(tx: Tx, ids: list[int]) -> None:
    for id in ids:
        tx.execute("DELETE FROM inbox WHERE id = ?", (id,))
