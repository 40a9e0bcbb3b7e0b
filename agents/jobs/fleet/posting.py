"""One job that is out with Temporal, and the bots' side of the talk with the worker that has it."""

import asyncio
import time
from contextlib import closing
from typing import Any

from agents.jobs.channel import Remark, Usage
from agents.jobs.fleet import shipping
from agents.jobs.fleet.link import Link
from agents.jobs.fleet.orders import remarks_in
from agents.jobs.line import Attendant, Line
from agents.workspace.repository import Repository
from config.problem import Problem
from storage import postings
from storage.database import Database
from storage.postings import StoredPosting

MOST_WORKERS = 5
_LARGEST_PACK = 2**30


class Posting:
    def __init__(self, db: Database, stored: StoredPosting, repository: Repository, line: Line) -> None:
        self.id, self.name, self.team = stored.id, stored.name, stored.team
        # The job's last message, or the exception that ends the wait for it.
        self.ending: asyncio.Future[dict[str, Any] | Exception] = asyncio.get_running_loop().create_future()
        self.unattended_since: float | None = time.monotonic()
        self.claimed = False
        self.shifts: set[str] = set()
        self._db = db
        self._repository = repository
        self._line = line
        self._counted = stored.counted
        self._counting = asyncio.Lock()
        self._order: dict[str, Any] = {}
        # After a restart, a worker is back before it is known whether anybody still wants its job.
        self._decided = asyncio.Event()
        self._remarks: list[object] = []
        self._attempt = 0
        self._link: Link | None = None
        self._briefed = False
        self._shown_waiting = False
        if stored.ending:
            self.end(stored.ending)

    def claim(self, order: dict[str, Any], line: Line) -> None:
        self._order, self._line, self._remarks = order, line, remarks_in(order["job"])
        self.claimed, self.unattended_since = True, time.monotonic()
        self._decided.set()

    def tell(self, remark: Remark) -> None:
        """All are sent each time, so a worker that is new or was away misses none."""
        self._remarks.append(remark)
        if self._link and self._briefed:
            self._link.send(remarks=self._remarks)

    def end(self, ending: dict[str, Any] | Exception) -> None:
        """The first ending counts."""
        if not self.ending.done():
            self.ending.set_result(ending)

    def call_off(self, why: str = "The job was stopped.") -> None:
        self.end(Problem(why))
        self._decided.set()
        if self._link:
            self._link.send(cancel=True)

    async def show_waiting(self) -> None:
        if not self._shown_waiting:
            self._shown_waiting = True
            await self._line.progress("No worker has this yet")

    async def stop_the_clock(self) -> None:
        """A job's time counts only while a worker is at it."""
        if self.unattended_since is None:
            self.unattended_since = time.monotonic()
            await self._line.ended()

    async def attend(self, link: Link, hello: dict[str, Any]) -> None:
        """Returns only by an exception: `Broken`, when the worker hangs up."""
        await self._decided.wait()
        self._admit(link, hello)
        try:
            await self._charge(hello["spent"])
            if self._is_current(link):
                if self._shown_waiting:
                    self._shown_waiting = False
                    await self._line.progress("")
                if not hello["briefed"]:
                    await self._brief(link)
                self._briefed |= self._link is link
                link.send(remarks=self._remarks)
            await self._listen(link)
        finally:
            if self._link is link:
                self._link = None
                await self.stop_the_clock()

    def _admit(self, link: Link, hello: dict[str, Any]) -> None:
        self.shifts.add(hello["shift"])
        if len(self.shifts) > MOST_WORKERS:
            self.end(
                Problem(
                    f"{MOST_WORKERS} times a worker was lost, or failed, at this job. Check the workers' "
                    "memory, disk and patchroom.log, then retry."
                )
            )
        if self.ending.done() or hello["attempt"] < self._attempt:
            link.send(cancel=True)
            return
        # Temporal has given up on that worker, though it may be alive.
        if self._link and hello["attempt"] > self._attempt:
            self._link.send(cancel=True)
        self._link, self._attempt, self._briefed = link, hello["attempt"], False
        self.unattended_since = None
        self._line.started()

    def _is_current(self, link: Link) -> bool:
        return link is self._link and not self.ending.done()

    async def _brief(self, link: Link) -> None:
        cargo = await shipping.cargo_for(self._repository, self._order["job"])
        link.send(order=self._order, cargo=cargo)
        if cargo and (had := (await link.receive())["had"]) is not None:
            with shipping.spool(self._repository) as file:
                await shipping.pack(self._repository, cargo.tips, had, file)
                await link.send_file(file)

    async def _listen(self, link: Link) -> None:
        """A worker that has been told to stop is still charged for what it reports."""
        with closing(Attendant(self._line, link.send)) as attendant:
            while True:
                match await link.receive():
                    case {"spent": totals}:
                        await self._charge(totals)
                    case {"ending": ending, "with_commits": with_commits} if self._is_current(link):
                        if with_commits:
                            await self._take_commits(link)
                        await self._db.write(postings.note, self.id, ending=ending)
                        link.send(kept=True)
                        self.end(ending)
                    case message if self._is_current(link):
                        await attendant.hear(message)

    async def _take_commits(self, link: Link) -> None:
        with shipping.spool(self._repository) as file:
            await link.receive_file(file, _LARGEST_PACK)
            await self._repository.run("unpack-objects", "--strict", "-q", stdin=file)

    async def _charge(self, totals: dict[str, dict[str, int]]) -> None:
        """Workers report running totals, and what has been charged commits with the charge. So a report can
        be lost or repeated, and the bots killed, at any moment."""
        async with self._counting:
            for shift, total in totals.items():
                before = self._counted.get(shift, {})
                more = {name: count - before.get(name, 0) for name, count in total.items()}
                if any(more.values()) and min(more.values()) >= 0:
                    await self._count(Usage(**more), self._counted | {shift: total})

    async def _count(self, usage: Usage, counted: dict[str, Any]) -> None:
        await self._line.spent(usage, lambda tx: postings.note(tx, self.id, counted=counted))
        self._counted = counted
