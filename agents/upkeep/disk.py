"""Stops work before the disk is full, says so, and lets it go on when there is room.

Work is stopped as a restart would stop it, so nothing is lost. What a gate found on a full disk is never
recorded, because every write of the work looks at the disk first.
"""

import asyncio
import logging
import os
from collections.abc import Awaitable, Callable
from contextlib import suppress

from agents.messages.post import Address, in_room, post
from agents.messages.rooms import Notice, direct
from agents.messages.teams import Trouble
from agents.teams.people import owners
from agents.upkeep import space
from agents.upkeep.files import HOUR, forget_gates, sweep_files
from config.accounts import Account
from config.home import Home
from storage import outbox, upkeep
from storage.database import Database, Tx, before_write, now

_LARGEST_RESERVE = 16 * space.MB
_LONGEST_HOLD = 600


class Disk:
    def __init__(self, home: Home) -> None:
        self._home = home
        # Given up when the disk fills, so that the news of it can still be stored and sent.
        self._reserve = home.root / "reserve"
        self._floor = space.floor_of(home.root)
        self._roomy, self._full = asyncio.Event(), asyncio.Event()
        self._full_since = 0
        self._hold = 1
        self._roomy.set()
        self._look()

    async def while_roomy(self, work: Callable[[], Awaitable[None]]) -> None:
        """Runs `work`, which must be able to start again from what is stored."""

        async def admitted() -> None:
            before_write.set(self._admit)
            await work()

        while True:
            await self._roomy.wait()
            working, filled = asyncio.create_task(admitted()), asyncio.create_task(self._full.wait())
            try:
                await asyncio.wait([working, filled], return_when=asyncio.FIRST_COMPLETED)
            finally:
                filled.cancel()
                working.cancel()
                await asyncio.wait([working])
            if not working.cancelled():
                return working.result()

    async def watch(self, db: Database) -> None:
        while True:
            if self._roomy.is_set():
                await asyncio.to_thread(self._set_aside)
            while self._roomy.is_set():
                with suppress(TimeoutError):
                    await asyncio.wait_for(self._full.wait(), space.seconds_to_next_look(self._home.root))
                self._look()
            await self._wait_for_room(db)
            self._full.clear()
            self._roomy.set()

    async def _wait_for_room(self, db: Database) -> None:
        text = f"{self._shortage} All work is stopped, and goes on by itself when there is room."
        # One may be red only for want of room. Now, in case we are stopped, and again for any that came late.
        await asyncio.to_thread(forget_gates, self._home)
        await db.write(_tell, self._full_since, text)
        await asyncio.to_thread(sweep_files, self._home, HOUR)
        held = 0
        while held < self._hold or space.free_in(self._home.root) < 2 * self._floor:
            await asyncio.sleep(1)
            held += 1
            # A team that is given work meanwhile hears why nothing happens.
            await db.write(_tell, self._full_since, text)
        await asyncio.to_thread(forget_gates, self._home)
        await db.write(_tell_of_room, self._full_since)

    async def _admit(self) -> None:
        """A cancelled task may still store what it has spent."""
        task = asyncio.current_task()
        if task and not task.cancelling():
            self._look()
            await self._roomy.wait()

    def _look(self) -> None:
        if self._roomy.is_set() and (shortage := space.shortage_in(self._home.root)):
            self._reserve.unlink(missing_ok=True)
            logging.getLogger("patchroom").error("%s", shortage)
            # Work that fills the disk by itself would otherwise do so again at once, over and over.
            again = now() - self._full_since < HOUR * 1000
            self._hold = min(4 * self._hold, _LONGEST_HOLD) if again else 1
            self._shortage, self._full_since = shortage, now()
            self._roomy.clear()
            self._full.set()

    def _set_aside(self) -> None:
        with suppress(OSError), self._reserve.open("ab") as reserve:
            os.posix_fallocate(reserve.fileno(), 0, min(self._floor // 2, _LARGEST_RESERVE))


def _marker(since: int, place: str) -> str:
    return f"trouble-disk-{since}-{place}"


def _tell(tx: Tx, since: int, text: str) -> None:
    for owner in owners(tx):
        to = direct(tx, owner)
        post(tx, to, Trouble(people=(owner,), text=text), marker=_marker(since, to.place))
    for team in upkeep.teams_with_work(tx):
        to = in_room(team, Account.ADMIN)
        post(tx, to, Trouble(people=(), text=text), marker=_marker(since, to.place))


def _tell_of_room(tx: Tx, since: int) -> None:
    for told in outbox.marked_from(tx, _marker(since, "")):
        to = Address(account=told.account, place=told.place)
        post(tx, to, Notice(text="The disk has room again, and work goes on."))
