"""All that the rest of Patchroom asks of Matrix."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from functools import partial

from bot.matrix.api import Json, Refused
from bot.matrix.bots import Bots, open_bots
from bot.matrix.directory import Directory, read_state
from bot.matrix.events import Heard, SharedFile, Upgraded
from bot.matrix.homeserver import Embedded
from bot.matrix.listener import Listener, Store, sync, sync_filter
from bot.matrix.receiving import download
from bot.matrix.rooms import Rooms, ShutOut
from bot.matrix.sending import Attachment, Sender
from bot.matrix.space import Space
from bot.matrix.timeline import find_marked
from config.accounts import Account
from config.home import Home
from config.matrix import MatrixSettings
from config.problem import Problem, Transient

__all__ = ["LARGEST_CONTENT", "Attachment", "Chat", "ShutOut", "connect"]

# An event may have 65,536 bytes. Encryption adds a third, and the homeserver its own fields.
LARGEST_CONTENT = 46_000

# Chores wait, so that what a person is waiting for reaches the homeserver first.
CHORE_DELAY = 1.0
RETRY_CHORE_AFTER = 10.0
FIRST_KEY_CHECK = 20.0
KEY_CHECK_EVERY = 300.0

_INVITATIONS_ONLY = sync_filter({part: {"not_types": ["*"]} for part in ("timeline", "state")})

log = logging.getLogger(__name__)


class Chat:
    LARGEST_CONTENT = LARGEST_CONTENT

    def __init__(self, bots: Bots, encrypt_rooms: bool) -> None:
        self.user_ids: Mapping[Account, str] = bots.user_ids
        self.single_account = bots.single
        self.listeners: tuple[Account, ...] = bots.listeners
        self._bots = bots
        self._started = time.monotonic()
        self._encrypt_rooms = encrypt_rooms
        self._directory = Directory()
        self._rooms = Rooms(bots, self._directory)
        self._space = Space(bots, self._rooms)
        self._sender = Sender(bots, self._directory)
        self._chores: set[asyncio.Task[None]] = set()
        self._later(self._space.file_rooms)
        for device in bots.devices:
            if device.role not in self.listeners:
                self._later(partial(self._look_in, device.role), FIRST_KEY_CHECK)

    async def listen(
        self, account: Account, since: str | None, store: Store, on_trouble: Callable[[str], None]
    ) -> None:
        """Runs for ever. `store(events, token)` is awaited before the next sync, and `token` resumes."""
        self._bots.on_trouble = on_trouble

        async def store_news(heard: list[Heard], token: str) -> None:
            for one in heard:
                if isinstance(one, Upgraded) and one.room in self._space:
                    self._space.add(one.new_room, ())
                    self._later(self._space.file_rooms)
                    self._later(partial(self._space.take_out, one.room))
            await store([one for one in heard if not self._space.concerns(one)], token)

        await Listener(self._bots, account, self._directory, self._started).run(since, store_news)

    async def send(
        self,
        account: Account,
        room: str,
        content: Json,
        *,
        marker: str,
        doubt_since_ms: int | None = None,
        event_type: str = "m.room.message",
        file: Attachment | None = None,
    ) -> str:
        """Returns the event's id. With `doubt_since_ms`, it first looks whether the event was sent."""
        device = await self._bots.ready(account)

        async def attempt() -> str:
            if doubt_since_ms is not None and (
                sent := await find_marked(device.call, room, device.user_id, marker, doubt_since_ms)
            ):
                return sent
            return await self._sender.send(device, room, event_type, content, marker, file)

        try:
            return await attempt()
        except Refused as refusal:
            if refusal.code != "M_FORBIDDEN":
                raise
        try:
            await self._rooms.enter(account, room)
        except ShutOut as problem:
            if account in self.listeners or self.single_account:
                raise
            # The admin speaks for the role, so that no run waits for a message that can't be sent.
            details: Json = {"doubt_since_ms": doubt_since_ms, "event_type": event_type, "file": file}
            sent = await self.send(Account.ADMIN, room, content, marker=marker, **details)
            self._bots.report(f"{problem} Until then the admin speaks for it.")
            return sent
        return await attempt()

    async def download(self, account: Account, file: SharedFile, largest: int) -> bytes:
        return await download(await self._bots.ready(account), file, largest)

    async def open_room(
        self,
        creator: Account,
        *,
        marker: str,
        name: str,
        topic: str,
        people: Sequence[str],
        bots: Sequence[Account],
        direct: bool = False,
        in_space: bool = False,
        doubt: bool = False,
    ) -> str:
        request = {
            key: value for key, value in (("name", name), ("topic", topic), ("is_direct", direct)) if value
        }
        room = await self._rooms.create(
            creator, marker, request, people=people, roles=bots, encrypted=self._encrypt_rooms, doubt=doubt
        )
        await self._bring(room, [role for role in bots if self.user_ids[role] != self.user_ids[creator]])
        if in_space:
            self._space.add(room, tuple(people))
            self._later(self._space.file_rooms)
        return room

    async def close_room(self, room: str, reason: str) -> None:
        """People keep the history, and can't write."""
        await self._space.take_out(room)
        await self._rooms.close(room, reason)

    async def join(self, account: Account, room: str, bots: Sequence[Account] = ()) -> None:
        await self._rooms.enter(account, room)
        await self._bring(room, [role for role in bots if self.user_ids[role] != self.user_ids[account]])

    async def decline(self, account: Account, room: str) -> None:
        await self._rooms.leave(account, room)

    async def invite(self, room: str, user: str) -> None:
        await self._rooms.invite(await self._bots.ready(Account.ADMIN), room, user)

    async def remove(self, room: str, user: str, reason: str) -> None:
        await self._rooms.remove(await self._bots.ready(Account.ADMIN), room, user, reason)

    async def is_private(self, account: Account, room: str, person: str) -> bool:
        """Whether only that person and the bots can read what is said there now."""
        device = await self._bots.ready(account)
        self._directory.forget_room(room)
        members = await self._directory.members(device, room)
        readers = {u for u, state in members.items() if state in ("join", "invite") and u not in self._bots}
        history = await read_state(device.call, room, "m.room.history_visibility") or {}
        joining = await read_state(device.call, room, "m.room.join_rules") or {}
        return (
            history.get("history_visibility") != "world_readable"
            and joining.get("join_rule", "invite") == "invite"
            and readers <= {person}
        )

    async def close(self) -> None:
        for chore in self._chores:
            chore.cancel()
        await asyncio.gather(*self._chores, return_exceptions=True)

    async def _bring(self, room: str, roles: Sequence[Account]) -> None:
        """A listener joins now. The others join shortly, or when they first speak."""
        for role in roles:
            if role in self.listeners:
                await self._rooms.enter(role, room)

        async def join_the_rest() -> None:
            for role in roles:
                if role not in self.listeners:
                    await self._rooms.enter(role, room)

        self._later(join_the_rest)

    async def _look_in(self, role: Account) -> None:
        """People's clients use up the one-time keys of the roles that don't listen, too.

        Such a role could never answer in a room that a person invites it to, so it declines.
        """
        since = None
        while True:
            device = await self._bots.ready(role)
            news = await sync(device, since, _INVITATIONS_ONLY)
            await device.keys.take_in(news)
            for room, section in news.get("rooms", {}).get("invite", {}).items():
                events = section.get("invite_state", {}).get("events", ())
                inviters = [
                    event.get("sender") for event in events if event.get("state_key") == device.user_id
                ]
                if inviters and inviters[-1] not in self._bots:
                    await self._rooms.leave(role, room)
            since = news["next_batch"]
            if not news.get("to_device", {}).get("events"):
                await asyncio.sleep(KEY_CHECK_EVERY)

    def _later(self, chore: Callable[[], Awaitable[None]], delay: float | None = None) -> None:
        task = asyncio.create_task(_persist(chore, CHORE_DELAY if delay is None else delay))
        self._chores.add(task)
        task.add_done_callback(self._chores.discard)


async def _persist(chore: Callable[[], Awaitable[None]], delay: float) -> None:
    while True:
        await asyncio.sleep(delay)
        try:
            return await chore()
        except Transient as trouble:
            delay = trouble.retry_after or RETRY_CHORE_AFTER
        except Problem as problem:
            return log.warning("%s", problem)
        except Exception:
            return log.exception("A chore on the homeserver failed.")


@asynccontextmanager
async def connect(home: Home, settings: MatrixSettings, embedded: Embedded | None) -> AsyncIterator[Chat]:
    """The first start makes the accounts and their keys. A later one needs no server."""
    async with open_bots(home, settings, embedded) as bots:
        await bots.sign_in_new()
        chat = Chat(bots, settings.encrypt_rooms)
        try:
            yield chat
        finally:
            await chat.close()
