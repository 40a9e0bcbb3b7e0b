"""One worker's try at one job. The job goes on while the bots are away, and its ending waits for them."""

import asyncio
import secrets
import ssl
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass
from typing import IO, Any

from pydantic_core import to_jsonable_python

from agents.jobs.channel import Remark, Usage
from agents.jobs.fleet import shipping
from agents.jobs.fleet.copies import Copy, folder_for
from agents.jobs.fleet.headroom import require_room, while_roomy
from agents.jobs.fleet.link import VERSION, Broken, Link, Unfit, Unwanted
from agents.jobs.fleet.orders import remarks_in
from agents.jobs.fleet.shipping import Cargo
from agents.jobs.job import Site
from agents.jobs.performing import WiredChannel, perform, workspace_at
from agents.jobs.wire import packed
from agents.workspace.repository import Repository
from config.home import Home
from config.problem import as_problem
from config.redaction import Redactor
from config.settings import Settings

Totals = dict[str, dict[str, int]]
# A job's last message, and a pack of the new commits that it names.
_Ending = tuple[object, IO[bytes] | None]

_RECONNECT_SECONDS = 1


@dataclass(frozen=True)
class Station:
    """What a worker's shifts share."""

    home: Home
    settings: Settings
    tls: ssl.SSLContext
    redactor: Redactor


class Shift:
    def __init__(
        self, station: Station, job: str, attempt: int, totals: Totals, on_spending: Callable[[], None]
    ) -> None:
        """`totals` comes with what earlier shifts spent, and is kept up to date with this one's."""
        self._station = station
        self._id = secrets.token_hex(8)
        self._hello = {"job": job, "attempt": attempt, "shift": self._id, "version": VERSION}
        self._totals = totals
        self._on_spending = on_spending
        self._channel = WiredChannel(self._send)
        self._link: Link | None = None
        self._work: asyncio.Task[_Ending] | None = None
        self._held = AsyncExitStack()
        self._doing = ""
        self._remarks_heard = 0

    async def see_through(self, patience: float) -> None:
        """Until the bots have the ending, or don't want it. They have `patience` to answer at first."""
        address = self._station.settings.jobs.bots or self._station.settings.jobs.listen
        await require_room(self._station.home)
        give_up_at = time.monotonic() + patience
        async with self._held:
            try:
                while True:
                    try:
                        return await self._talk(await self._connect(address))
                    except Broken as why:
                        if not self._work and time.monotonic() > give_up_at:
                            raise Unfit(f"can't reach the bots at {address}: {why}.") from None
                    if self._work and self._work.done() and (unfit := self._work.exception()):
                        raise unfit
                    await asyncio.sleep(_RECONNECT_SECONDS)
            except Unwanted:
                return None
            finally:
                if self._work:
                    self._work.cancel()
                    await asyncio.wait([self._work])
                if self._link:
                    await self._link.hang_up()

    async def _connect(self, address: str) -> Link:
        if self._link:
            self._link.close()
        link = self._link = await Link.to(address, self._station.tls)
        link.send(**self._hello, briefed=bool(self._work), spent=self._totals)
        if self._doing:
            link.send(progress=self._doing)
        for request, _ in self._channel.unanswered.values():
            link.send(**request)
        return link

    def _send(self, *, spent: Usage | None = None, **message: Any) -> None:
        if spent:
            self._totals[self._id] = dict(Usage(**self._totals.get(self._id, {})) + spent)
            self._on_spending()
            message = {"spent": self._totals}
        self._doing = message.get("progress", self._doing)
        # Nothing may come between the pieces of the ending.
        if self._link and not (self._work and self._work.done()):
            self._link.send(**message)

    async def _talk(self, link: Link) -> None:
        self._work = self._work or await self._begin(link)
        delivering = asyncio.create_task(_deliver(link, self._work))
        try:
            while "kept" not in (message := await link.receive()):
                if "remarks" in message:
                    new = message["remarks"][self._remarks_heard :]
                    self._channel.unread += [Remark(**remark) for remark in new]
                    self._remarks_heard += len(new)
                else:
                    self._channel.answered(message)
        finally:
            delivering.cancel()

    async def _begin(self, link: Link) -> asyncio.Task[_Ending]:
        briefing = await link.receive()
        if theirs := briefing.get("bots_version"):
            raise Unfit(f"runs Patchroom {VERSION}, and the bots {theirs}. Install the same on both.")
        order, cargo = briefing["order"], briefing["cargo"] and Cargo(**briefing["cargo"])
        settings = Settings(**order["settings"], sandbox=self._station.settings.sandbox)
        self._station.redactor.learn(settings.secrets())
        self._remarks_heard = len(remarks_in(order["job"]))
        workspace = None
        if cargo:
            folder = await self._held.enter_async_context(
                folder_for(self._station.home, order["team"], cargo)
            )
            workspace = workspace_at(folder, settings)
            await _bring_up_to_date(workspace.repository, cargo, link)
        site = Site(self._station.home, settings, self._channel, workspace)
        return asyncio.create_task(while_roomy(site.home, self._perform(order, site, cargo)))

    async def _perform(self, order: dict[str, Any], site: Site, cargo: Cargo | None) -> _Ending:
        try:
            ending = to_jsonable_python(await perform(order, site))
            return ending, await self._pack_what_is_new(site, ending, cargo)
        except Exception as error:
            return packed(as_problem(error)), None

    async def _pack_what_is_new(self, site: Site, ending: object, cargo: Cargo | None) -> IO[bytes] | None:
        if cargo is None:
            return None
        repository = site.workspace.repository
        if not (made := await shipping.commits_named(repository, ending) - cargo.commits):
            return None
        pack = self._held.enter_context(shipping.spool(repository))
        await shipping.pack(repository, made, cargo.tips, pack)
        return pack


async def _bring_up_to_date(repository: Repository, cargo: Cargo, link: Link) -> None:
    copy = Copy(repository)
    async with copy.changing():
        refs = await copy.refs()
        if cargo.tips <= (had := set(refs.values())):
            link.send(had=None)
            await copy.take(cargo, refs, None)
        else:
            link.send(had=had)
            with shipping.spool(repository) as pack:
                await link.receive_file(pack)
                await copy.take(cargo, refs, pack)


async def _deliver(link: Link, work: asyncio.Task[_Ending]) -> None:
    try:
        ending, pack = await asyncio.shield(work)
    except Unfit:
        link.close()
        return
    link.send(ending=ending, with_commits=bool(pack))
    if pack:
        with suppress(Broken):
            await link.send_file(pack)
