"""Small named values: sync tokens, and the installation's id."""

from storage.database import Tx


def get(tx: Tx, name: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM marks WHERE name = ?", name)
    return value


def put(tx: Tx, name: str, value: str) -> None:
    tx.execute("REPLACE INTO marks VALUES (?, ?)", (name, value))
