"""Gives what is already in the outbox a moment to leave before the bots stop."""

import asyncio
from contextlib import suppress

from storage import outbox
from storage.database import Database

LONGEST_DRAIN = 2


async def drain(db: Database) -> None:
    with suppress(TimeoutError), db.watch("outbox") as watch:
        async with asyncio.timeout(LONGEST_DRAIN):
            while await db.read(outbox.any_due):
                await watch.changed()
