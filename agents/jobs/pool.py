"""Runs jobs on Temporal, or in a worker process that starts on demand and is let go when long idle."""

import asyncio
import importlib
import itertools
import socket
import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, closing, contextmanager
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from agents.jobs.channel import Usage
from agents.jobs.extra import require_temporal
from agents.jobs.job import Giving, result_type
from agents.jobs.line import Attendant, Line
from agents.jobs.slots import LIGHT_JOBS_AT_ONCE, Slots
from agents.jobs.wire import Send, Wire, order_for, packed, unpacked
from config.home import Home
from config.problem import Transient
from config.settings import Settings
from storage.database import Database
from storage.teams import Team

if TYPE_CHECKING:
    from agents.jobs.fleet.fleet import Fleet

R = TypeVar("R")
_Receive = Callable[[], Awaitable[dict[str, Any]]]

_IDLE_SECONDS = 900


class Pool:
    def __init__(self, home: Home, settings: Settings, fleet: "Fleet | None" = None) -> None:
        self._home = home
        self._settings = settings
        self._fleet = fleet
        self._slots = {True: Slots(settings.jobs_at_once), False: Slots(LIGHT_JOBS_AT_ONCE)}
        self._worker: _Worker | None = None
        self._starting = asyncio.Lock()

    async def run(self, team: Team | None, job: Giving[R], line: Line | None = None) -> R:
        """A job without a team has no workspace, and never waits for Temporal."""
        fleet, line = self._fleet, line or Line()
        if fleet and team and job.alone:
            fleet.stop_team(team.id)
        running = fleet.run(team, job, line) if fleet and team and job.remote else self._run(team, job, line)
        result: R = result_type(type(job)).validate_python(await running)
        return result

    def waiting(self) -> int:
        """How many jobs have no slot, or no worker, yet."""
        here = sum(slots.waiting() for slots in self._slots.values())
        return here + (self._fleet.waiting() if self._fleet else 0)

    def leave(self) -> None:
        """The bots are stopping. Temporal's workers go on with the jobs whose callers are now cancelled."""
        if self._fleet:
            self._fleet.leaving = True

    async def close(self) -> None:
        if self._worker:
            await self._worker.stop()

    async def _run(self, team: Team | None, job: Giving[object], line: Line) -> object:
        async with self._slots[job.heavy].take(team.id if team else 0):
            worker = await self._running_worker()
            with worker.open(team, job) as (send, receive):
                line.started()
                steering = asyncio.create_task(line.steer(lambda remark: send(remark=remark)))
                try:
                    return await _follow(send, receive, line)
                finally:
                    steering.cancel()
                    send(cancel=True)
                    await line.ended()

    async def _running_worker(self) -> "_Worker":
        async with self._starting:
            if not self._worker or self._worker.gone:
                self._worker = await _Worker.start(self._home, self._settings)
            return self._worker


@asynccontextmanager
async def open_pool(home: Home, settings: Settings, db: Database) -> AsyncIterator[Pool]:
    async with AsyncExitStack() as stack:
        fleet = None
        if settings.jobs.temporal:
            require_temporal()
            module = await asyncio.to_thread(importlib.import_module, "agents.jobs.fleet.fleet")
            fleet = await stack.enter_async_context(module.open_fleet(home, settings, db))
        pool = Pool(home, settings, fleet)
        stack.push_async_callback(pool.close)
        yield pool


async def _follow(send: Send, receive: _Receive, line: Line) -> object:
    with closing(Attendant(line, send)) as attendant:
        while True:
            match await receive():
                case {"spent": usage}:
                    await line.spent(Usage(**usage))
                case {"result": result}:
                    return result
                case {"problem": _} as failure:
                    raise unpacked(failure)
                case message:
                    await attendant.hear(message)


class _Worker:
    def __init__(self, process: asyncio.subprocess.Process, wire: Wire) -> None:
        self.gone = False
        self._process = process
        self._wire = wire
        self._ids = itertools.count()
        self._replies: dict[int, asyncio.Queue[dict[str, Any]]] = {}
        self._idle: asyncio.TimerHandle | None = None
        self._listening = asyncio.create_task(self._listen())

    @classmethod
    async def start(cls, home: Home, settings: Settings) -> "_Worker":
        ours, theirs = socket.socketpair()
        with theirs, home.log.open("ab") as log:
            # -P keeps the current folder, which may hold a `config` of its own, off the import path.
            command = (sys.executable, "-P", "-m", "agents.jobs.worker")
            process = await asyncio.create_subprocess_exec(
                *command, stdin=theirs.fileno(), stdout=log, stderr=log, start_new_session=True
            )
        wire = await Wire.over(ours)
        wire.send(home=home.root, settings=settings.model_dump())
        return cls(process, wire)

    @contextmanager
    def open(self, team: Team | None, job: Giving[object]) -> Iterator[tuple[Send, _Receive]]:
        id = next(self._ids)
        replies = self._replies[id] = asyncio.Queue()
        if self._idle:
            self._idle.cancel()
        source = team and {"kind": team.source_kind, "location": team.source}
        self._wire.send(id=id, **order_for(team, job), alone=job.alone, team=team and team.id, source=source)
        try:
            yield partial(self._wire.send, id=id), replies.get
        finally:
            del self._replies[id]
            if not self._replies:
                self._idle = asyncio.get_running_loop().call_later(_IDLE_SECONDS, self._let_go)

    async def stop(self) -> None:
        self._let_go()
        await self._listening

    def _let_go(self) -> None:
        self.gone = True
        self._wire.close()

    async def _listen(self) -> None:
        try:
            async for line in self._wire.lines():
                if replies := self._replies.get(line["id"]):
                    replies.put_nowait(line)
        finally:
            self._let_go()
            for replies in self._replies.values():
                replies.put_nowait(packed(Transient("The worker stopped. See patchroom.log.", 0)))
        try:
            await asyncio.wait_for(self._process.wait(), 5)
        except TimeoutError:
            self._process.kill()
            await self._process.wait()
