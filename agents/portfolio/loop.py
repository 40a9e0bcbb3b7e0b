"""Starts the cards whose wait has ended, and sends the diffs that are due. The database says which."""

from collections.abc import Callable
from functools import partial

from agents.portfolio import changes, linking, queue
from config.problem import as_problem
from storage import links, news
from storage.database import Database, Tx, now

# The one writer serves the chat too, so a transaction does only so much.
_BATCH = 20


async def run_portfolio(db: Database) -> None:
    with db.watch("cards", "runs", "teams", "watches") as watch:
        while True:
            due_at = await db.read(_due_at)
            if due_at is not None and due_at <= now():
                await db.write(catch_up)
            else:
                await watch.changed(due_at)


def _due_at(tx: Tx) -> int | None:
    return 0 if links.any_stirs(tx) else news.next_watch_at(tx)


def catch_up(tx: Tx) -> None:
    for team, blocker in links.take_stirs(tx, _BATCH):
        _apart(tx, partial(_follow, tx, team, blocker))
    for watch in news.due_watches(tx, now(), _BATCH):
        # From now, so that after a long stop one diff covers all of it.
        news.update_watch(tx, watch.id, due_at=now() + 1000 * watch.seconds)
        _apart(tx, partial(changes.tell, tx, watch))


def _follow(tx: Tx, team: int, blocker: str) -> None:
    for affected in linking.blocker_moved(tx, blocker) if blocker else {team}:
        _apart(tx, partial(queue.admit, tx, affected))


def _apart(tx: Tx, work: Callable[[], None]) -> None:
    """A fault with one team is logged, and holds up no other."""
    if failure := tx.attempt(work):
        as_problem(failure)
