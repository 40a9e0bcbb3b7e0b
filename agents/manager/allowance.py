"""What the manager may spend on its model, and the pause that stops it."""

import asyncio

from agents.jobs.channel import Usage
from agents.jobs.line import Line, Receipt
from agents.manager.cost import ManagerCost
from config.manager import ManagerSettings
from storage import marks, talks
from storage.database import Database, Tx, now
from storage.spending import Spent

_PAUSED = "manager:paused"


def set_paused(tx: Tx, paused: bool) -> None:
    marks.put(tx, _PAUSED, "yes" * paused)
    tx.touched.add("talks")


def is_paused(tx: Tx) -> bool:
    return bool(marks.get(tx, _PAUSED))


def limit_reached(tx: Tx, limits: ManagerSettings) -> str | None:
    """The name of the setting."""
    spent = talks.spent_today(tx)
    if spent.micro_usd >= limits.day_cost * 1e6:
        return "day_cost"
    return "day_tokens" if spent.tokens >= limits.day_tokens else None


def cost(tx: Tx, limits: ManagerSettings) -> ManagerCost:
    return ManagerCost(
        paused=is_paused(tx),
        today=talks.spent_today(tx),
        ever=talks.spent_ever(tx),
        day_cost=limits.day_cost,
        day_tokens=limits.day_tokens,
    )


class ManagersMeter(Line):
    """For one request, whose allowance was checked as the job was made."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._since = now()

    async def may_spend(self) -> bool:
        return not await self._db.read(is_paused)

    async def spent(self, usage: Usage, receipt: Receipt | None = None) -> None:
        """Only jobs on other machines bring a receipt."""
        spent = Spent(**dict(usage), milliseconds=now() - self._since)
        await asyncio.shield(self._db.write(talks.spend, spent))
