"""The bots' side of Temporal: posts jobs, answers their workers, and picks up after a restart."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Coroutine
from contextlib import asynccontextmanager, closing, suppress
from typing import Any

from agents.budget import Meter
from agents.jobs.fleet.link import VERSION, Broken, Link, shared_key, tls_context
from agents.jobs.fleet.orders import name_of, remote_order
from agents.jobs.fleet.posting import Posting
from agents.jobs.fleet.temporal import Placing, Temporal
from agents.jobs.fleet.watch import Watcher
from agents.jobs.job import Giving
from agents.jobs.line import Line
from agents.jobs.wire import LONGEST_LINE, unpacked
from agents.workspace.workspace import Workspace
from config.address import host_and_port
from config.home import Home
from config.problem import Problem, Transient, as_problem
from config.settings import Settings
from storage import postings
from storage.database import Database
from storage.postings import StoredPosting
from storage.teams import Team

# After a restart, steps have this many heartbeats to ask for their jobs again.
_HEARTBEATS_TO_CLAIM = 4


class Fleet:
    def __init__(self, home: Home, settings: Settings, db: Database, temporal: Temporal) -> None:
        self.leaving = False
        self._home = home
        self._settings = settings
        self._db = db
        self._temporal = temporal
        self._watcher = Watcher(db, temporal, settings.jobs.heartbeat)
        self._postings: dict[str, Posting] = {}
        self._inherited: dict[str, Posting] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    async def run(self, team: Team, job: Giving[object], line: Line) -> object:
        order = remote_order(team, job, self._settings)
        name = name_of(order, line.payer)
        new = StoredPosting(
            id=f"patchroom-{type(job).__name__}-{secrets.token_hex(16)}",
            name=name,
            team=team.id,
            payer=line.payer and line.payer.model_dump(),
        )
        ahead = sum(p.team == team.id and not p.ending.done() for p in self._postings.values())
        placing = Placing(team.settings.queue or self._settings.jobs.queue, job.heavy, team.id, ahead)
        inherited = next((p for p in self._inherited.values() if p.name == name and not p.claimed), None)
        posting = inherited or self._follow(new, line)
        posting.claim(order, line)
        beside = [asyncio.create_task(line.steer(posting.tell))]
        try:
            if not inherited:
                await self._db.write(postings.add, new)
            beside.append(asyncio.create_task(self._watcher.watch(posting, placing)))
            ending = await asyncio.shield(posting.ending)
        finally:
            for task in beside:
                task.cancel()
            try:
                await posting.stop_the_clock()
            finally:
                self._retire(posting)
        if isinstance(ending, Exception):
            raise ending
        if "problem" in ending:
            raise unpacked(ending)
        return ending["result"]

    def waiting(self) -> int:
        return sum(not p.ending.done() and p.unattended_since is not None for p in self._postings.values())

    def stop_team(self, team: int) -> None:
        for posting in self._postings.values():
            if posting.team == team:
                posting.call_off("The team is closing.")

    async def inherit(self) -> None:
        for stored in await self._db.read(postings.every):
            line = Meter(self._db, **stored.payer) if stored.payer else Line()
            self._inherited[stored.id] = self._follow(stored, line)
        self._spawn(self._retire_unclaimed())

    def connected(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._spawn(self._answer(Link(reader, writer)))

    async def close(self) -> None:
        self.leaving = True
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    def _follow(self, stored: StoredPosting, line: Line) -> Posting:
        repository = Workspace(self._home.workspace(stored.team)).repository
        posting = self._postings[stored.id] = Posting(self._db, stored, repository, line)
        return posting

    async def _answer(self, link: Link) -> None:
        with closing(link), suppress(Broken):
            hello = await link.receive()
            posting = self._postings.get(hello["job"])
            if posting is None:
                link.send(cancel=True)
            elif hello["version"] != VERSION and not hello["briefed"]:
                link.send(bots_version=VERSION)
            else:
                self._watcher.saw_a_worker(posting.team)
                try:
                    await posting.attend(link, hello)
                except Broken:
                    raise
                except Exception as error:
                    posting.end(error)

    async def _retire_unclaimed(self) -> None:
        await asyncio.sleep(_HEARTBEATS_TO_CLAIM * self._settings.jobs.heartbeat)
        for posting in self._inherited.values():
            if not posting.claimed:
                posting.claimed = True
                self._retire(posting)

    def _retire(self, posting: Posting) -> None:
        if not self.leaving:
            posting.call_off()
            self._spawn(self._forget(posting))

    async def _forget(self, posting: Posting) -> None:
        heartbeat = self._settings.jobs.heartbeat
        # Its worker may yet have spending to report.
        patience = heartbeat if posting.shifts or posting.id in self._inherited else 0
        while True:
            try:
                await self._temporal.end(posting.id, patience)
                break
            except Transient:
                await asyncio.sleep(heartbeat)
        await self._db.write(postings.remove, posting.id)
        del self._postings[posting.id]
        self._inherited.pop(posting.id, None)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def done(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and isinstance(error := task.exception(), Exception):
                as_problem(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(done)


@asynccontextmanager
async def open_fleet(home: Home, settings: Settings, db: Database) -> AsyncIterator[Fleet]:
    """Temporal need not be up: jobs wait for it, and the room is told."""
    jobs = settings.jobs
    context = await asyncio.to_thread(lambda: tls_context(shared_key(home, jobs, make=True), server=True))
    fleet = Fleet(home, settings, db, await Temporal.connect(jobs, lazy=True))
    try:
        await fleet.inherit()
        try:
            server = await asyncio.start_server(
                fleet.connected, *host_and_port(jobs.listen), ssl=context, limit=LONGEST_LINE
            )
        except OSError as error:
            raise Problem(
                f"Can't wait for workers on {jobs.listen}: {error.strerror}. Change `jobs.listen`."
            ) from None
        with closing(server):
            yield fleet
    finally:
        await fleet.close()
