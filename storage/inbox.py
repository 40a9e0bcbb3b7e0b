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
