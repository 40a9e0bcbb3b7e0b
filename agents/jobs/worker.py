"""The worker process. It serves many jobs at once, and stops them all when the bot process goes."""

import asyncio
import os
import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from agents.forge.forge import Forge, open_forge
from agents.forge.source import Source
from agents.jobs.channel import Remark
from agents.jobs.job import Site
from agents.jobs.performing import WiredChannel, perform, workspace_at
from agents.jobs.wire import Wire, packed
from agents.traces.exporting import exporting
from agents.workspace.courtesy import give_way
from agents.workspace.workspace import Workspace
from config.collecting import collect_seldom
from config.home import Home
from config.log import start_log
from config.problem import as_problem
from config.redaction import Redactor
from config.settings import Settings


@dataclass
class _Running:
    team: int | None
    channel: WiredChannel
    task: asyncio.Task[None]
    cancelled: bool = False


class Worker:
    def __init__(self, wire: Wire, home: Home, settings: Settings) -> None:
        self._wire = wire
        self._home = home
        self._settings = settings
        self._teams: dict[int, tuple[Workspace, Forge]] = {}
        self._jobs: dict[int, _Running] = {}

    def handle(self, line: dict[str, Any]) -> None:
        id = line["id"]
        if "start" in line:
            channel = WiredChannel(partial(self._wire.send, id=id))
            task = asyncio.create_task(self._run(line, channel))
            self._jobs[id] = _Running(line["team"], channel, task)
            task.add_done_callback(lambda _: self._jobs.pop(id))
        elif id in self._jobs:
            if "remark" in line:
                self._jobs[id].channel.unread.append(Remark(**line["remark"]))
            elif "number" in line:
                self._jobs[id].channel.answered(line)
            else:
                self._cancel(id)

    async def stop(self, ids: list[int] | None = None) -> None:
        tasks = [self._cancel(id) for id in (self._jobs if ids is None else ids)]
        await asyncio.gather(*tasks, return_exceptions=True)

    def _cancel(self, id: int) -> asyncio.Task[None]:
        """Only once, because a second cancellation would break off the job's clean-up."""
        job = self._jobs[id]
        if not job.cancelled:
            job.cancelled = job.task.cancel()
        return job.task

    async def _run(self, order: dict[str, Any], channel: WiredChannel) -> None:
        try:
            team = order["team"]
            opened = self._open(team, Source(**order["source"])) if team else (None, None)
            if order["alone"]:
                await self.stop(
                    [id for id, job in self._jobs.items() if job.team == team and id != order["id"]]
                )
                del self._teams[team]
            channel.send(**await perform(order, Site(self._home, self._settings, channel, *opened)))
        except Exception as error:
            channel.send(**packed(as_problem(error)))

    def _open(self, team: int, source: Source) -> tuple[Workspace, Forge]:
        if team not in self._teams:
            workspace = workspace_at(self._home.workspace(team), self._settings)
            self._teams[team] = workspace, open_forge(source, workspace.repository, self._settings)
        return self._teams[team]


async def serve() -> None:
    # The pool's socket arrives as standard input, which no child process may inherit.
    wire = await Wire.over(socket.socket(fileno=os.dup(0)))
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    lines = wire.lines()
    first = await anext(lines)
    home, settings = Home(Path(first["home"])), Settings.model_validate(first["settings"])
    start_log(home, redactor := Redactor(settings.secrets()))
    async with exporting(redactor):
        worker = Worker(wire, home, settings)
        async for line in lines:
            worker.handle(line)
        await worker.stop()


if __name__ == "__main__":
    collect_seldom()
    give_way()
    asyncio.run(serve())
