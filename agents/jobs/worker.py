"""The worker process. It serves many jobs at once, and stops them all when the bot process goes."""

import asyncio
import os
import pkgutil
import socket
from functools import partial
from pathlib import Path
from typing import Any

from agents.forge.forge import Forge, open_forge
from agents.forge.source import Source
from agents.jobs.channel import Remark, Usage
from agents.jobs.job import Site
from agents.jobs.wire import Wire, packed
from agents.workspace.workspace import Workspace
from config.home import Home
from config.log import start_log
from config.problem import as_problem
from config.redaction import Redactor
from config.settings import Settings


class _Channel:
    def __init__(self, wire: Wire, id: int, team: int) -> None:
        self.send = partial(wire.send, id=id)
        self.team = team
        self.unread: list[Remark] = []
        self.permissions: asyncio.Queue[bool] = asyncio.Queue()
        self.cancelled = False

    def progress(self, doing: str) -> None:
        self.send(progress=doing)

    async def may_spend(self) -> bool:
        self.send(may_spend=True)
        return await self.permissions.get()

    def spent(self, usage: Usage) -> None:
        self.send(spent=usage)

    def remarks(self) -> list[Remark]:
        remarks, self.unread = self.unread, []
        return remarks


class Worker:
    def __init__(self, wire: Wire, home: Home, settings: Settings) -> None:
        self._wire = wire
        self._home = home
        self._settings = settings
        self._teams: dict[int, tuple[Workspace, Forge]] = {}
        self._jobs: dict[int, tuple[_Channel, asyncio.Task[None]]] = {}

    def handle(self, line: dict[str, Any]) -> None:
        id = line["id"]
        if "start" in line:
            channel = _Channel(self._wire, id, line["team"])
            task = asyncio.create_task(self._run(line, channel))
            self._jobs[id] = channel, task
            task.add_done_callback(lambda _: self._jobs.pop(id))
        elif id in self._jobs:
            if "remark" in line:
                self._jobs[id][0].unread.append(Remark(**line["remark"]))
            elif "allowed" in line:
                self._jobs[id][0].permissions.put_nowait(line["allowed"])
            else:
                self._cancel(id)

    async def stop(self, ids: list[int] | None = None) -> None:
        tasks = [self._cancel(id) for id in (self._jobs if ids is None else ids)]
        await asyncio.gather(*tasks, return_exceptions=True)

    def _cancel(self, id: int) -> asyncio.Task[None]:
        """Only once, because a second cancellation would break off the job's clean-up."""
        channel, task = self._jobs[id]
        if not channel.cancelled:
            channel.cancelled = task.cancel()
        return task

    async def _run(self, line: dict[str, Any], channel: _Channel) -> None:
        try:
            job = pkgutil.resolve_name(line["start"]).model_validate(line["job"])
            workspace, forge = self._open(channel.team, Source(**line["source"]))
            if job.alone:
                others = [id for id, (c, _) in self._jobs.items() if c.team == channel.team and c != channel]
                await self.stop(others)
                del self._teams[channel.team]
            channel.send(result=await job.run(Site(self._home, self._settings, workspace, forge, channel)))
        except Exception as error:
            channel.send(**packed(as_problem(error)))

    def _open(self, team: int, source: Source) -> tuple[Workspace, Forge]:
        if team not in self._teams:
            credentials = {k: v.get_secret_value() for k, v in self._settings.registry_credentials.items()}
            sandboxed = self._settings.sandbox != "none"
            workspace = Workspace(self._home.workspace(team), sandboxed=sandboxed, credentials=credentials)
            self._teams[team] = workspace, open_forge(source, workspace.repository, self._settings)
        return self._teams[team]


async def serve() -> None:
    # The pool's socket arrives as standard input, which no child process may inherit.
    wire = await Wire.over(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    lines = wire.lines()
    first = await anext(lines)
    home, settings = Home(Path(first["home"])), Settings.model_validate(first["settings"])
    start_log(home, Redactor(settings.secrets()))
    worker = Worker(wire, home, settings)
    async for line in lines:
        worker.handle(line)
    await worker.stop()


if __name__ == "__main__":
    asyncio.run(serve())
