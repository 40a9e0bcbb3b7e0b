"""Starts the parts of a running installation, and stops them in order."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from functools import partial

from agents.blueprints.on_disk import watch_blueprints
from agents.engine.crew import Crew
from agents.engine.engine import run_engine
from agents.github.feed import run_feeds
from agents.jobs.pool import open_pool
from agents.portfolio.loop import run_portfolio
from agents.record.signing import Signer
from agents.teams.people import seat_owners
from agents.traces.exporting import exporting
from agents.upkeep.disk import Disk
from agents.upkeep.draining import drain
from agents.upkeep.pruning import keep_pruning
from bot.commands.declaration import Installation
from bot.conversation import ears
from bot.conversation.dispatcher import Dispatcher
from bot.conversation.restored import catch_up
from bot.conversation.talk import run_talks
from bot.conversation.uploads import fetch_uploads
from bot.matrix.chat import connect
from bot.matrix.homeserver import Embedded, embedded_homeserver
from bot.web.listener import listening
from config.accounts import Account
from config.collecting import collect_promptly
from config.home import Home
from config.lock import locked
from config.log import start_log
from config.matrix import EMBEDDED
from config.problem import Problem, as_problem
from config.redaction import Redactor
from config.settings import Settings
from storage.database import Database

_Loop = Callable[[], Awaitable[None]]

_PAUSE_AFTER_FAULT = 5


@dataclass(frozen=True)
class Running:
    embedded: Embedded | None
    bots: dict[Account, str]
    owners: tuple[str, ...]
    public_key: str
    # Each is set once its listener has heard from the homeserver.
    synced: list[asyncio.Event]

    async def ready(self) -> None:
        for event in self.synced:
            await event.wait()


@asynccontextmanager
async def running(home: Home, settings: Settings) -> AsyncIterator[Running]:
    embed = settings.matrix.homeserver.lower() == EMBEDDED
    if not (embed or settings.owners):
        raise Problem(
            f'Nobody could give orders. Add your Matrix id to {home.settings}: owners: ["@you:server"]'
        )
    async with AsyncExitStack() as stack:
        stack.enter_context(locked(home))
        redactor = Redactor(settings.secrets())
        start_log(home, redactor)
        logging.getLogger("nio").setLevel(logging.ERROR)
        disk = Disk(home)
        signer = Signer(home.signing_key)
        db = stack.enter_context(closing(Database(home.database, redactor)))
        collector = await stack.enter_async_context(exporting(redactor))
        embedded = (
            await stack.enter_async_context(embedded_homeserver(home, settings.matrix)) if embed else None
        )
        await catch_up(db, home, settings.matrix, embedded)
        chat = await stack.enter_async_context(connect(home, settings.matrix, embedded))
        owners = (*settings.owners, *([embedded.owner.user_id] if embedded else []))
        await db.write(seat_owners, owners)
        pool = await stack.enter_async_context(open_pool(home, settings, db))

        crew = Crew(db, pool, settings, signer, home)
        installation = Installation(home, settings, signer, chat.user_ids)
        await stack.enter_async_context(listening(crew, installation))

        synced = {account: asyncio.Event() for account in chat.listeners}
        talking: list[_Loop] = [
            *(partial(ears.listen, db, chat, account, event) for account, event in synced.items()),
            partial(ears.act, db, installation, synced.values()),
            lambda: Dispatcher(db, chat).run(),
            partial(disk.watch, db),
            partial(keep_pruning, db, home),
            *(await collector.follow(db, pool.waiting) if collector else ()),
        ]
        working = (
            partial(run_engine, crew),
            partial(run_feeds, crew),
            partial(run_portfolio, db),
            partial(watch_blueprints, crew),
            partial(fetch_uploads, db, chat, installation),
            partial(run_talks, crew, installation),
        )
        # These end in reverse: the work stops, and then what it had to say goes out.
        await stack.enter_async_context(_going(talking))
        stack.push_async_callback(drain, db)
        await stack.enter_async_context(_going([partial(disk.while_roomy, loop) for loop in working]))
        stack.callback(pool.leave)
        collect_promptly()
        yield Running(embedded, dict(chat.user_ids), owners, signer.public_key, list(synced.values()))


@asynccontextmanager
async def _going(loops: Sequence[_Loop]) -> AsyncIterator[None]:
    tasks = [asyncio.create_task(_kept_going(loop)) for loop in loops]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def _kept_going(loop: _Loop) -> None:
    """Each loop starts from what is stored, so after a fault it can simply start again."""
    while True:
        try:
            await loop()
        except Exception as error:
            as_problem(error)
        await asyncio.sleep(_PAUSE_AFTER_FAULT)
