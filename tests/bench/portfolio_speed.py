"""How long the portfolio's commands take in a home of 1,000 teams and 100,000 cards, words included."""

import statistics
import tempfile
import time
from pathlib import Path

from agents.portfolio.loop import catch_up
from bot.commands.invoke import invoke
from bot.wording.word import word
from storage import cards, links
from storage.cards import Lane
from tests.bench.table import Row, at_most, p95, show
from tests.support.desk import open_desk
from tests.support.large_home import fill

TEAMS, CARDS_EACH, ROUNDS = 1000, 100, 30


def make_busy(tx):
    """In each team, a chain of 20 waiting cards, 5 blocked ones and a foundation."""
    tx.execute(
        "UPDATE cards SET lane = 'in_progress', blocked = 'No patch passed.' WHERE number BETWEEN 76 AND 80"
    )
    tx.execute(
        "UPDATE cards SET lane = 'backlog', queued_by = requester, foundation = number = 81 WHERE number > 80"
    )
    tx.execute(
        "INSERT INTO links (card, blocker, team)"
        " SELECT id, prefix || '-' || (number - 1), team FROM cards WHERE number > 80"
    )


def timed(work, rounds=ROUNDS):
    took = []
    for _ in range(rounds):
        began = time.perf_counter()
        work()
        took.append(1000 * (time.perf_counter() - began))
    return took


def measure():
    with tempfile.TemporaryDirectory() as folder, open_desk(Path(folder)) as desk:
        tx, call = desk.tx, desk.call()

        def command(name, typed=""):
            return lambda: word(invoke(call, name, typed)).plain

        def usually(what, work, rounds=ROUNDS):
            return Row(what, f"{statistics.median(timed(work, rounds)):,.2f} ms")

        fill(tx, TEAMS, CARDS_EACH)
        tx.execute("COMMIT")
        tx.execute("BEGIN")
        rollup, blockers = command("rollup"), (f"team{number}-80" for number in range(TEAMS))
        rows = [at_most("`rollup`, 1,000 teams and 100,000 cards, p95", p95(timed(rollup)), 50, " ms", 1)]
        make_busy(tx)
        return [
            *rows,
            at_most(
                "The same with 5,000 blocked cards and 20,000 links, p95", p95(timed(rollup)), 50, " ms", 1
            ),
            Row("That message", f"{len(rollup().splitlines())} lines, {len(rollup()):,} characters"),
            usually("A person's first `diff`, over all 100,000 cards", command("diff"), 1),
            usually("`diff` with nothing new", command("diff")),
            usually("`plan` of one team", command("plan", "team500")),
            usually("`plan` of all 25,000 unfinished cards", command("plan"), 5),
            usually("`autodispose dry`", command("autodispose", "dry"), 5),
            usually("The check, after a commit, for cards that can start", lambda: links.any_stirs(tx)),
            usually(
                "From a merge to the start of the card that waited",
                lambda: (cards.place(tx, next(blockers), Lane.DONE, blocked=None), catch_up(tx)),
            ),
        ]


if __name__ == "__main__":
    show(measure())
