"""A `Chat` whose listeners run, with what they heard and their tokens kept as the inbox keeps them."""

import asyncio
import json
import secrets
from contextlib import asynccontextmanager
from functools import partial

from bot.matrix.chat import connect
from bot.matrix.events import Echo, Said
from config.accounts import Account
from config.home import Home
from config.problem import Transient


async def eventually(found, timeout=30):
    """`found` may be async."""
    async with asyncio.timeout(timeout):
        while not (answer := await result if asyncio.iscoroutine(result := found()) else result):
            await asyncio.sleep(0.03)
    return answer


async def patiently(attempt):
    """Repeats after a `Transient`, as the dispatcher does."""
    for _ in range(20):
        try:
            return await attempt()
        except Transient as trouble:
            await asyncio.sleep(trouble.retry_after or 0.1)
    return await attempt()


class Listening:
    def __init__(self, folder, settings):
        self.home = Home(folder)
        self.settings = settings
        self.heard = []
        self.troubles = []
        self.tokens = {}

    @asynccontextmanager
    async def running(self, *, listen=True):
        async with connect(self.home, self.settings, None) as self.chat:
            self.ids = self.chat.user_ids
            listeners = [
                asyncio.create_task(
                    self.chat.listen(
                        role, self.tokens.get(role), partial(self._store, role), self.troubles.append
                    )
                )
                for role in (self.chat.listeners if listen else ())
            ]
            try:
                await eventually(lambda: len(self.tokens) >= len(listeners))
                yield self
            finally:
                for listener in listeners:
                    if not listener.cancel():
                        listener.result()
                await asyncio.gather(*listeners, return_exceptions=True)

    async def _store(self, role, heard, token):
        self.heard += heard
        self.tokens[role] = token

    def all(self, kind, **fields):
        return [h for h in self.heard if isinstance(h, kind) and fields.items() <= dict(h).items()]

    def texts(self):
        return [said.text for said in self.all(Said)]

    async def hears(self, kind, **fields):
        return (await eventually(lambda: self.all(kind, **fields)))[0]

    async def team_room(self, person, roles=(Account.LEAD,), **options):
        details = {"marker": secrets.token_hex(), "name": "api", "topic": "acme/api", "bots": roles} | options
        room = await self.chat.open_room(Account.ADMIN, people=[person.user_id], **details)
        await person.until(lambda: room in person.client.rooms)
        return room

    async def say(self, role, room, text, **options):
        content = {"msgtype": "m.text", "body": text} | options.pop("more", {})
        return await self.chat.send(role, room, content, **{"marker": secrets.token_hex()} | options)

    async def catch_up(self, room):
        """Returns once all that was sent to the room before has been heard."""
        await self.hears(Echo, event_id=await self.say(Account.ADMIN, room, "."))

    def kept(self, role):
        every = (json.loads(path.read_text()) for path in self.home.matrix.glob("*/*.json"))
        return next(kept for kept in every if kept["user_id"] == self.ids[role])

    async def call(self, synapse, role, method, *path, **options):
        return await synapse.call(self.kept(role)["access_token"], method, *path, **options)
