"""Hands a posting to Temporal, and says why it waits while no worker is at it."""

import asyncio
import time

from agents.jobs.fleet.posting import Posting
from agents.jobs.fleet.temporal import Placing, Temporal, no_worker
from agents.messages.post import in_room, post
from agents.messages.rooms import Notice
from config.accounts import Account
from config.problem import Transient
from storage.database import Database

_HEARTBEATS_OUT_OF_TOUCH = 4


class Watcher:
    def __init__(self, db: Database, temporal: Temporal, heartbeat: int) -> None:
        self._db = db
        self._temporal = temporal
        self._heartbeat = heartbeat
        self._started_at = time.time()
        # A team hears each reason once, however many of its jobs wait for it.
        self._told: dict[int, set[str]] = {}

    def saw_a_worker(self, team: int) -> None:
        self._told.pop(team, None)

    async def watch(self, posting: Posting, placing: Placing) -> None:
        """Runs until it is cancelled, or has ended the posting."""
        try:
            await self._watch(posting, placing)
        except Exception as error:
            posting.end(error)

    async def _watch(self, posting: Posting, placing: Placing) -> None:
        brief = self._heartbeat / 3
        submitted = False
        while not posting.ending.done():
            reason = ""
            try:
                if not submitted:
                    await self._temporal.submit(posting.id, placing)
                    submitted = True
                elif _waited(posting) >= brief:
                    reason = await self._obstacle(posting, placing.queue)
            except Transient as trouble:
                reason = str(trouble)
            if _waited(posting) >= brief:
                await posting.show_waiting()
                if reason and reason not in (told := self._told.setdefault(posting.team, set())):
                    told.add(reason)
                    notice = Notice(text=f"Work is waiting, and will go on by itself. {reason}")
                    await self._db.write(post, in_room(posting.team, Account.ADMIN), notice)
            await asyncio.sleep(min(max(brief, _waited(posting) / 4), self._heartbeat))

    async def _obstacle(self, posting: Posting, queue: str) -> str:
        """Empty when the workers are only busy."""
        standing = await self._temporal.standing(posting.id)
        held = time.time() - standing.held_since if standing.held_since else 0
        if not standing.open:
            posting.end(
                Transient(
                    "Temporal ended the job without a result. If other bots use its namespace, give each "
                    "installation its own `jobs.queue`."
                )
            )
        elif min(held, _waited(posting)) > _HEARTBEATS_OUT_OF_TOUCH * self._heartbeat:
            posting.end(Transient("The job's worker reaches Temporal, but no longer the bots."))
        elif not await self._temporal.has_workers(queue):
            return no_worker(queue)
        elif standing.refused_at > self._started_at:
            return standing.refusal
        return ""


def _waited(posting: Posting) -> float:
    return 0 if posting.unattended_since is None else time.monotonic() - posting.unattended_since
