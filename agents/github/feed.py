"""Brings GitHub's news to each team: polled or delivered, it goes through the team's inbox."""

import asyncio
import secrets
from collections.abc import Awaitable, Callable
from functools import partial

from pydantic import TypeAdapter

from agents.engine.crew import Crew
from agents.forge.github.api import api_for
from agents.forge.github.events import ChecksMoved, Event, Touched
from agents.forge.github.polling import Cursor, Past, poll
from agents.forge.github.webhook import Delivery
from agents.forge.refusals import NotYet
from agents.github import breakage, issues, offers, own_pulls, reviews
from agents.github.outpost import Outpost
from agents.github.trouble import tell_unless_brief
from agents.traces import subjects
from config.log import about
from config.problem import Transient, as_problem
from storage import feeds, inbox, teams
from storage.database import Database, Tx, now

_AT_ONCE = 100
_SLOWEST = 5
# An idle team makes four requests a round, and GitHub allows 900 a minute, even of those that cost no quota.
_MS_A_TEAM = 400

_EVENT: TypeAdapter[Event] = TypeAdapter(Event)


async def receive(db: Database, id: str, delivery: Delivery) -> None:
    def store(tx: Tx) -> None:
        for team in feeds.teams_on(tx, delivery.repository):
            _store(tx, team, id, delivery.event)

    await db.write(store)


async def run_feeds(crew: Crew) -> None:
    """One task for each team, so that none waits for another."""
    tasks: dict[int, asyncio.Task[None]] = {}
    with crew.db.watch("teams") as watch:
        async with asyncio.TaskGroup() as group:
            while True:
                wanted = await crew.db.read(feeds.teams)
                for team in tasks.keys() - wanted:
                    tasks.pop(team).cancel()
                for team in wanted - tasks.keys():
                    with about(**await crew.db.read(subjects.of_team, team)):
                        tasks[team] = group.create_task(_Listener(crew, team).run(tasks.__len__))
                await watch.changed()


def _origin(team: int) -> str:
    return f"github:{team}"


def _store(tx: Tx, team: int, id: str, event: Event) -> None:
    inbox.add(tx, _origin(team), f"{_origin(team)} {id}", event.model_dump_json())


class _Listener:
    def __init__(self, crew: Crew, team: int) -> None:
        self._crew = crew
        self._db = crew.db
        self._team = team
        self._failures: dict[str, int] = {}

    async def run(self, team_count: Callable[[], int]) -> None:
        poll_at = 0
        with self._db.watch(f"inbox:{_origin(self._team)}") as watch:
            while True:
                outpost = await self._outpost()
                if outpost.team.paused:
                    # Its news stays on GitHub, or in the inbox.
                    with self._db.watch("teams") as resumed:
                        while (await self._db.read(teams.get, self._team)).paused:
                            await resumed.changed()
                    continue
                polling = now() >= poll_at
                if polling:
                    await self._attempt("poll", partial(self._poll, outpost))
                    interval = max(self._crew.settings.github.poll * 1000, team_count() * _MS_A_TEAM)
                    poll_at = now() + interval * min(1 + self._failures.get("poll", 0), _SLOWEST)
                    watch.clear()
                reachable = not (polling and "poll" in self._failures)
                if reachable and await self._act(outpost, polling):
                    watch.set()
                await watch.changed(poll_at)

    async def _outpost(self) -> Outpost:
        team, feed = await self._db.read(lambda tx: (teams.get(tx, self._team), feeds.get(tx, self._team)))
        return Outpost(self._crew, team, feed, api_for(self._crew.settings.github, team.source))

    async def _poll(self, outpost: Outpost) -> None:
        before = Cursor.model_validate(outpost.feed.cursor)
        news, cursor = await poll(outpost.api, before)

        def keep(tx: Tx) -> None:
            for event in news:
                _store(tx, self._team, secrets.token_hex(8), event)
            feeds.update(tx, self._team, cursor=cursor)

        if cursor != before:
            await self._db.write(keep)

    async def _act(self, outpost: Outpost, look_everywhere: bool) -> bool:
        """Returns whether more waits in the inbox. An event is marked after its effect, which can repeat."""
        received = await self._db.read(inbox.oldest, _origin(self._team), _AT_ONCE)
        alike: dict[Event, list[int]] = {}
        for id, payload in received:
            alike.setdefault(_EVENT.validate_json(payload), []).append(id)
        done = [
            id
            for event, ids in alike.items()
            if await self._attempt("event", partial(_handle, outpost, event))
            for id in ids
        ]
        if done:
            await self._db.write(inbox.mark_handled, *done)
        if look_everywhere:
            await self._attempt("ci", partial(breakage.look, outpost))
            await self._attempt("pulls", partial(own_pulls.look_at_all, outpost))
        if await self._db.read(feeds.unoffered, self._team):
            await self._db.write(offers.offer_issues, outpost)
        return len(done) == _AT_ONCE

    async def _attempt(self, what: str, work: Callable[[], Awaitable[None]]) -> bool:
        """False if the work is worth doing again later."""
        try:
            await work()
        except Exception as error:
            problem = as_problem(error)
            failures = self._failures.get(what, 0)
            self._failures[what] = failures + 1
            await self._db.write(tell_unless_brief, self._team, problem, failures)
            return not isinstance(problem, Transient | NotYet)
        self._failures.pop(what, None)
        return True


async def _handle(outpost: Outpost, event: Event) -> None:
    match event:
        case ChecksMoved():
            if outpost.base in event.branches:
                await breakage.look(outpost)
            await own_pulls.look_at_all(outpost, event.branches)
        case Touched():
            known = await outpost.crew.db.read(feeds.item, outpost.team.id, event.number)
            past = Past.model_validate(outpost.feed.past)
            if not event.is_pull:
                await issues.touched(outpost, event, known, past)
            elif known and known.ours:
                await own_pulls.look(outpost, known)
            else:
                await reviews.touched(outpost, event, known, past)
