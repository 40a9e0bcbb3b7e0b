"""What a team on GitHub has seen there: the repository as a whole, and each issue and pull request."""

from config.value import Value
from storage.database import Tx
from storage.table import Json, Table


class Feed(Value):
    id: int
    """The team's."""
    default_branch: str
    past: Json
    cursor: Json
    # The workflows and checks that are known to be red on the base branch.
    red: tuple[str, ...] = ()
    # The latest breakage, as a card's details, for a `!fix` that comes later.
    breakage: Json | None = None


class Item(Value):
    """An issue or a pull request."""

    id: int = 0
    team: int
    number: int
    card: str | None = None
    # The last labelling or reopening that was acted on.
    event: int = 0
    # An issue's title, while it waits to be offered.
    unoffered: str | None = None
    offered_at: int = 0
    # The head that was last given to the reviewer.
    head: str = ""
    ours: bool = False
    # For one of our own pull requests: as far as we know, it is open.
    followed: bool = False


_feeds, _items = Table("feeds", Feed), Table("items", Item)
add, get, update = _feeds.insert, _feeds.get, _feeds.update


def item(tx: Tx, team: int, number: int) -> Item | None:
    return _items.first(tx, "team = ? AND number = ?", team, number)


def note(tx: Tx, team: int, number: int, **changes: object) -> None:
    known = item(tx, team, number) or _items.insert(tx, Item(team=team, number=number))
    if changes:
        _items.update(tx, known.id, **changes)


def followed(tx: Tx, team: int) -> list[Item]:
    return _items.select(tx, "team = ? AND followed", team)


def pull_of(tx: Tx, card: str) -> Item | None:
    return _items.first(tx, "card = ? AND ours ORDER BY number DESC", card)


def unoffered(tx: Tx, team: int) -> list[Item]:
    return _items.select(tx, "team = ? AND unoffered IS NOT NULL ORDER BY number", team)


def offer_times(tx: Tx, team: int, since: int) -> list[int]:
    """One for each message that offered issues."""
    query = "SELECT DISTINCT offered_at FROM items WHERE team = ? AND offered_at > ?"
    return [row[0] for row in tx.execute(query, (team, since))]


def teams(tx: Tx) -> set[int]:
    return {row[0] for row in tx.execute("SELECT id FROM feeds JOIN teams USING (id) WHERE state = 'open'")}


def teams_on(tx: Tx, repository: str) -> list[int]:
    query = "SELECT id FROM feeds JOIN teams USING (id) WHERE state != 'closed' AND source = ? COLLATE NOCASE"
    return [row[0] for row in tx.execute(query, (repository,))]
