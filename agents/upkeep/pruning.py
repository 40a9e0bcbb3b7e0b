"""Forgets, once an hour, what nothing needs any more. Evidence is never among it."""

import asyncio

from agents.upkeep.files import HOUR, UNUSED_FOR, sweep_files
from config.home import Home
from storage import inbox, outbox
from storage.database import Database, now

# A start has better things to do first.
_FIRST_AFTER = 60
# Few enough that no command waits long behind the transaction.
_ROWS_AT_ONCE = 500


async def keep_pruning(db: Database, home: Home) -> None:
    await asyncio.sleep(_FIRST_AFTER)
    while True:
        await asyncio.to_thread(sweep_files, home)
        await prune_rows(db, now() - UNUSED_FOR * 1000)
        await asyncio.sleep(HOUR)


async def prune_rows(db: Database, before: int) -> None:
    """The search runs on the reader, since it passes every row that stays."""
    for table in (inbox, outbox):
        after = 0
        while ids := await db.read(table.stale, before, after, _ROWS_AT_ONCE):
            await db.write(table.forget, ids)
            after = ids[-1]
