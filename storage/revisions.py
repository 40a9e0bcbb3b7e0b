"""Each save of a team's blueprint. The newest is the one in force."""

from config.value import Value
from storage.database import Tx
from storage.table import Table

KEPT = 20


class Revision(Value):
    id: int = 0
    team: int
    number: int = 1
    at: int
    author: str
    cause: str
    changes: tuple[str, ...] = ()
    # Of the blueprint's file, which tells YAML from JSON.
    suffix: str
    text: str
    # The graph as Markdown.
    page: str
    # The page was edited, so the graph is no longer what the text compiles to.
    customized: bool = False


_table = Table("revisions", Revision)


def append(tx: Tx, revision: Revision) -> Revision:
    _table.delete(tx, "team = ? AND number <= ?", revision.team, revision.number - KEPT)
    return _table.insert(tx, revision.but(id=0))


def current(tx: Tx, team: int) -> Revision:
    (revision,) = _table.select(tx, "team = ? ORDER BY number DESC LIMIT 1", team)
    return revision


def of_team(tx: Tx, team: int) -> list[Revision]:
    """The newest first."""
    return _table.select(tx, "team = ? ORDER BY number DESC", team)


def teams_with_one(tx: Tx) -> dict[str, int]:
    """The open teams, by name."""
    query = "SELECT name, id FROM teams WHERE state = 'open' AND id IN (SELECT team FROM revisions)"
    return {row["name"]: row["id"] for row in tx.execute(query)}
