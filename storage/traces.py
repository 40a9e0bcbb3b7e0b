"""What traces and metrics are made from."""

from typing import NamedTuple

from storage.database import Tx, now
from storage.evidence import Record
from storage.spending import DAY


class Whose(NamedTuple):
    team: str
    card: str
    trace: str
    open_step: int | None


def whose(tx: Tx, run: int) -> Whose:
    row = tx.execute(
        "SELECT teams.name, card, trace_id, (SELECT id FROM steps WHERE run = runs.id AND ended_at IS NULL)"
        " FROM runs JOIN teams ON teams.id = runs.team WHERE runs.id = ?",
        (run,),
    ).fetchone()
    return Whose(*row)


def team_name(tx: Tx, team: int) -> str:
    return str(tx.value("SELECT name FROM teams WHERE id = ?", team))


def record_count(tx: Tx) -> int:
    """Evidence is only ever added to, so a record's rowid is its place among all chains."""
    return int(tx.value("SELECT coalesce(max(rowid), 0) FROM evidence"))


def records_between(tx: Tx, after: int, last: int, kinds: tuple[str, ...]) -> list[Record]:
    query = f"SELECT * FROM evidence WHERE rowid > ? AND rowid <= ? AND kind IN ({_slots(kinds)})"
    return [Record(**row) for row in tx.execute(query, (after, last, *kinds))]


def queue_depths(tx: Tx) -> dict[str, int]:
    queues = {
        "inbox": "inbox WHERE payload IS NOT NULL",
        "outbox": "outbox WHERE state = 'waiting'",
        "errands": "errands",
        "cards": "teams CROSS JOIN cards ON team = teams.id WHERE state != 'closed' AND lane = 'ready'",
        "approvals": "approvals WHERE state = 'pending'",
    }
    return {name: tx.value(f"SELECT count(*) FROM {rows}") for name, rows in queues.items()}


def longest_pending(tx: Tx) -> int:
    """Milliseconds since the oldest open request for approval was made."""
    oldest = tx.value("SELECT min(requested_at) FROM approvals WHERE state = 'pending'")
    return now() - oldest if oldest else 0


def spent_since(tx: Tx, day_of: int) -> dict[str, tuple[int, int]]:
    """Millionths of a dollar and tokens by team, from the start of that moment's day."""
    rows = tx.execute(
        "SELECT coalesce(name, ''), sum(micro_usd), sum(tokens) FROM spending INDEXED BY spending_by_day"
        " LEFT JOIN teams ON teams.id = team WHERE day >= ? GROUP BY 1",
        (day_of // DAY,),
    )
    return {team: (micro_usd, tokens) for team, micro_usd, tokens in rows}


def _slots(values: tuple[str, ...]) -> str:
    return ", ".join("?" * len(values))
