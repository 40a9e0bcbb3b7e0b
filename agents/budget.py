"""What a card and a team's day may spend on models. It is checked before each request."""

import asyncio
from typing import Literal

from agents.jobs.channel import Usage
from agents.jobs.line import Line, Payer, Receipt
from config.team import Budget
from config.value import Value
from storage import runs, spending, teams
from storage.database import Database, Tx, now
from storage.spending import Spent


class Shortfall(Value):
    """`key` is the team's setting that has been reached."""

    scope: Literal["pause", "card", "day"]
    key: str = ""


def shortfall(tx: Tx, team: int, card: str) -> Shortfall | None:
    found = teams.get(tx, team)
    if found.paused:
        return Shortfall(scope="pause")
    settings = found.settings
    if card and (measure := _reached(spending.on_card(tx, card), settings.budget("card"))):
        return Shortfall(scope="card", key=f"card_{measure}")
    if measure := _reached(spending.today(tx, team), settings.budget("day")):
        return Shortfall(scope="day", key=f"day_{measure}")
    return None


def _reached(spent: Spent, budget: Budget) -> str | None:
    limits = {
        "cost": spent.micro_usd >= budget.cost * 1e6,
        "tokens": spent.tokens >= budget.tokens,
        "time": spent.milliseconds >= budget.time * 1000,
    }
    return next((measure for measure, reached in limits.items() if reached), None)


class Meter(Line):
    """Stores what a job spends as it spends it, so that neither a crash nor a restart resets a budget."""

    def __init__(self, db: Database, team: int, card: str, run: int | None) -> None:
        self._db = db
        self._team = team
        self._card = card
        self._run = run
        self.payer = Payer(team=team, card=card, run=run)
        self._since: int | None = None

    def started(self) -> None:
        self._since = now()

    async def may_spend(self) -> bool:
        await self.spent(Usage())
        return await self._db.read(shortfall, self._team, self._card) is None

    async def spent(self, usage: Usage, receipt: Receipt | None = None) -> None:
        moment = now()
        spent = Spent(**dict(usage), milliseconds=moment - (self._since or moment))
        self._since = moment

        def add(tx: Tx) -> None:
            spending.add(tx, self._team, self._card, spent)
            if receipt:
                receipt(tx)
            if self._run and usage.requests:
                runs.annotate(tx, self._run, usage=Usage(**runs.get(tx, self._run).usage) + usage)

        await asyncio.shield(self._db.write(add))

    async def ended(self) -> None:
        await self.spent(Usage())
