"""Fills a database with many teams and a long history."""

from agents.engine import transitions
from config.problem import Problem
from storage.database import now
from storage.spending import DAY
from tests.support.record import add_run, add_team

MEMBERS = ("lead", "locator", "fixer", "verifier", "delivery", "approval", "merge", "archivist")


def fill(tx, teams=1000, cards_each=100):
    """Each team's first card is real, with its evidence, and blocked in every tenth team.

    The others are finished copies of it, with a run, steps and spending but no evidence. Nothing is left to
    send, so bots can be started on the result.
    """
    sent = tx.value("SELECT coalesce(max(id), 0) FROM outbox")
    for number in range(teams):
        team = add_team(tx, f"team{number}", f"/srv/team{number}")
        run = add_run(tx, team, f"Sizes just under a unit are wrong in report {number}")
        if number % 10:
            transitions.cancel(tx, run, team.created_by, "Not needed.")
        else:
            transitions.block(tx, run, Problem("The gate needs a database that isn't there."))
        card = "prefix || '-' || n"
        _copy(tx, "cards", run.card, cards_each, id=card, number="n", lane="'done'", blocked="NULL")
        _copy(tx, "runs", run.id, cards_each, id="NULL", card=f"'{team.name}-' || n", state="'succeeded'")
        copies = "FROM runs WHERE id > ?"
        for member in MEMBERS:
            tx.execute(
                "INSERT INTO steps (run, member, outcome, started_at, ended_at)"
                f" SELECT id, ?, 'done', started_at, ended_at {copies}",
                (member, run.id),
            )
        tx.execute(
            "INSERT INTO spending (team, day, card, requests, tokens, micro_usd, unpriced_tokens,"
            f" milliseconds) SELECT team, ? - id % 365, card, 8, 30000, 40000, 0, 48000 {copies}",
            (now() // DAY, run.id),
        )
    tx.execute("DELETE FROM outbox WHERE id > ?", (sent,))


def _copy(tx, table, original, count, **changes):
    """`changes` are SQL, in which `n` counts from 2."""
    columns = [row["name"] for row in tx.execute(f"PRAGMA table_info({table})")]
    values = ", ".join(changes.get(name, name) for name in columns)
    tx.execute(
        "WITH RECURSIVE numbers (n) AS (SELECT 2 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)"
        f" INSERT INTO {table} ({', '.join(columns)})"
        f" SELECT {values} FROM {table}, numbers WHERE id = ?",
        (count, original),
    )
