"""A pool with a real database and one team, for tests of jobs that need no homeserver."""

import asyncio
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass

from agents.budget import Meter
from agents.jobs.pool import Pool, open_pool
from config.home import Home
from config.problem import Problem
from config.redaction import Redactor
from config.settings import Settings
from storage import spending, teams
from storage.database import Database
from storage.teams import Team
from tests.support.patchroom import PATIENCE
from tests.support.record import add_team


async def until(condition):
    """The first true value of a function, or of a coroutine function."""
    async with asyncio.timeout(PATIENCE):
        while not (found := await value if asyncio.iscoroutine(value := condition()) else value):
            await asyncio.sleep(0.05)
    return found


class Listener(Meter):
    def __init__(self, db, team):
        super().__init__(db, team, "", None)
        self.doing = []
        self.remarks = asyncio.Queue()
        self._second_asked = asyncio.Event()

    async def progress(self, doing):
        self.doing.append(doing)

    async def steer(self, tell):
        while True:
            tell(await self.remarks.get())

    async def answer(self, topic, question):
        """Answers the first question only after the second."""
        if question == "first":
            await self._second_asked.wait()
        self._second_asked.set()
        if question == "forbidden":
            raise Problem("That is not for you.")
        return f"{topic} {question}"


@dataclass
class Desk:
    db: Database
    pool: Pool
    team: Team
    home: Home

    def line(self):
        return Listener(self.db, self.team.id)

    def start(self, job, line=None):
        return asyncio.create_task(self.pool.run(self.team, job, line or self.line()))

    async def requests(self):
        return (await self.db.read(spending.ever, self.team.id)).requests

    async def choose(self, **choices):
        self.team = await self.db.write(lambda tx: teams.update(tx, self.team.id, choices=choices))

    async def notices(self):
        query = "SELECT payload ->> '$.message.text' FROM outbox WHERE type = 'Notice'"
        return await self.db.read(lambda tx: [row[0] for row in tx.execute(query)])


@asynccontextmanager
async def open_desk(folder, source="/srv/api", **settings):
    """Opening the same folder again is a restart."""
    folder.mkdir(exist_ok=True)
    home = Home(folder)
    async with AsyncExitStack() as stack:
        db = stack.enter_context(closing(Database(home.database, Redactor())))
        team = await db.write(lambda tx: teams.named(tx, "api") or add_team(tx, source=str(source)))
        pool = await stack.enter_async_context(open_pool(home, Settings(**settings), db))
        yield Desk(db, pool, team, home)
