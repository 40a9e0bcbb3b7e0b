"""What has been spent on models, by team, card and day (UTC)."""

from config.value import Value
from storage.database import Tx, now

DAY = 86_400_000


class Spent(Value):
    requests: int = 0
    tokens: int = 0
    micro_usd: int = 0
    unpriced_tokens: int = 0
    milliseconds: int = 0


_COLUMNS = tuple(Spent.model_fields)
_SUMS = ", ".join(f"coalesce(sum({name}), 0) AS {name}" for name in _COLUMNS)


def add(tx: Tx, team: int, card: str, spent: Spent) -> None:
    """`card` is empty for what belongs to none."""
    sums = ", ".join(f"{name} = {name} + excluded.{name}" for name in _COLUMNS)
    tx.execute(
        f"INSERT INTO spending (team, day, card, {', '.join(_COLUMNS)}) VALUES (?, ?, ?, ?, ?, ?, ?, ?)"
        f" ON CONFLICT DO UPDATE SET {sums}",
        (team, now() // DAY, card, *dict(spent).values()),
    )


def on_card(tx: Tx, card: str) -> Spent:
    """A card and the parts that it was split into count as one, so that splitting multiplies no budget."""
    whole = tx.value("SELECT parent FROM cards WHERE id = ?", card) or card
    return _sum(tx, "card IN (SELECT ?1 UNION ALL SELECT id FROM cards WHERE parent = ?1)", whole)


def today(tx: Tx, team: int) -> Spent:
    return _sum(tx, "team = ? AND day = ?", team, now() // DAY)


def ever(tx: Tx, team: int) -> Spent:
    return _sum(tx, "team = ?", team)


def costs(tx: Tx) -> dict[int, tuple[int, int]]:
    """For each team, all its millionths of a dollar, and its tokens that have no price."""
    return {team: (money, tokens) for team, money, tokens in tx.execute("SELECT * FROM team_costs")}


def dearest_cards(tx: Tx, team: int, most: int) -> dict[str, Spent]:
    rows = tx.execute(
        f"SELECT card, {_SUMS} FROM spending WHERE team = ? AND card != '' GROUP BY card"
        " ORDER BY sum(micro_usd) DESC, sum(tokens) DESC LIMIT ?",
        (team, most),
    )
    return {row["card"]: Spent(**{name: row[name] for name in _COLUMNS}) for row in rows}


def teams_by_spending_today(tx: Tx, teams: list[int]) -> list[int]:
    query = "SELECT team, sum(tokens) FROM spending WHERE day = ? GROUP BY team"
    tokens = dict(map(tuple, tx.execute(query, (now() // DAY,))))
    return sorted(teams, key=lambda team: -tokens.get(team, 0))


def _sum(tx: Tx, clause: str, *arguments: object) -> Spent:
    return Spent(**tx.execute(f"SELECT {_SUMS} FROM spending WHERE {clause}", arguments).fetchone())
