"""Small named values: sync tokens, the installation's id, and where an answer is owed."""

from storage.database import Tx


def get(tx: Tx, name: str) -> str | None:
    value: str | None = tx.value("SELECT value FROM marks WHERE name = ?", name)
    return value


def put(tx: Tx, name: str, value: str) -> None:
    tx.execute("REPLACE INTO marks VALUES (?, ?)", (name, value))


def take(tx: Tx, name: str) -> str:
    value = get(tx, name)
    if value is None:
        raise KeyError(name)
    tx.execute("DELETE FROM marks WHERE name = ?", (name,))
    return value
