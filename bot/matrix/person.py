"""A person's Matrix client, as plain nio makes one. The demo types through it."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

import nio
from nio.crypto import decrypt_attachment
from nio.store import SqliteMemoryStore

from bot.matrix.api import Json
from config.problem import Problem

_FILTER = {"room": {"timeline": {"limit": 1000}}}


@dataclass(frozen=True)
class Seen:
    """A message or a reaction, as the person's client shows it."""

    event_id: str
    room: str
    sender: str
    type: str
    content: Json
    encrypted: bool

    @property
    def current(self) -> Json:
        """For an edit, the content that it puts in place."""
        current: Json = self.content.get("m.new_content", self.content)
        return current

    @property
    def body(self) -> str:
        return str(self.current.get("body", ""))

    @property
    def meta(self) -> Json:
        meta: Json = self.current.get("dev.patchroom") or self.content.get("dev.patchroom", {})
        return meta

    @property
    def thread(self) -> str | None:
        return self._related("m.thread")

    @property
    def replaces(self) -> str | None:
        return self._related("m.replace")

    @property
    def reacts_to(self) -> str | None:
        return self._related("m.annotation")

    def _related(self, how: str) -> str | None:
        relation = self.content.get("m.relates_to", {})
        return str(relation["event_id"]) if relation.get("rel_type") == how else None


class Person:
    def __init__(self, client: nio.AsyncClient, accept_invitations: bool) -> None:
        self.client = client
        self.user_id: str = client.user_id
        self.seen: list[Seen] = []
        self.unreadable: list[nio.MegolmEvent] = []
        self._accepts = accept_invitations
        self._news = asyncio.Condition()
        self._using_keys = asyncio.Lock()

    @classmethod
    @asynccontextmanager
    async def sign_in(
        cls, url: str, user: str, password: str, *, accept_invitations: bool = True
    ) -> AsyncIterator["Person"]:
        """Each sign-in is a new device, which syncs until the block ends."""
        config = nio.AsyncClientConfig(store=SqliteMemoryStore, max_timeout_retry_wait_time=0.5)
        client = nio.AsyncClient(url, user, config=config)
        try:
            _checked(await client.login(password))
            person = cls(client, accept_invitations)
            await person._sync(0)
            syncing = asyncio.create_task(person._keep_syncing())
            try:
                yield person
            finally:
                if not syncing.cancel():
                    syncing.result()
                await asyncio.wait([syncing])
        finally:
            await client.close()

    async def until(self, found: Callable[[], Any], timeout: float | None = 30) -> Any:
        """Asks again after each sync, until the answer is true."""
        async with asyncio.timeout(timeout), self._news:
            return await self._news.wait_for(found)

    async def wait_for(
        self, wanted: Callable[[Seen], object], *, after: int = 0, timeout: float = 30
    ) -> Seen:
        """The first of `seen[after:]` that is wanted."""
        seen: Seen = await self.until(lambda: next(filter(wanted, self.seen[after:]), None), timeout)
        return seen

    async def stream(self) -> AsyncIterator[Seen]:
        shown = 0
        while True:
            async with self._news:
                while len(self.seen) == shown:
                    await self._news.wait()
            yield self.seen[shown]
            shown += 1

    async def room_named(self, name: str, timeout: float = 30) -> str:
        return await self._room(lambda room: room.name == name, timeout)

    async def direct_room(self, other: str, timeout: float = 30) -> str:
        def is_direct(room: nio.MatrixRoom) -> bool:
            return set(room.users) == {self.user_id, other} and room.room_type != "m.space"

        return await self._room(is_direct, timeout)

    async def _room(self, wanted: Callable[[nio.MatrixRoom], bool], timeout: float) -> str:
        room = await self.until(
            lambda: next(filter(wanted, reversed(self.client.rooms.values())), None), timeout
        )
        return str(room.room_id)

    async def create_room(self, invite: Sequence[str], *, direct: bool = True, encrypted: bool = True) -> str:
        state = [nio.EnableEncryptionBuilder().as_dict()] if encrypted else []
        made = _checked(await self.client.room_create(invite=invite, is_direct=direct, initial_state=state))
        return await self._room(
            lambda room: room.room_id == made.room_id and set(invite) <= set(room.users), 30
        )

    async def join(self, room: str) -> None:
        _checked(await self.client.join(room))
        await self.until(lambda: room in self.client.rooms)

    async def send(self, room: str, text: str, *, thread: str | None = None) -> str:
        return await self._say(room, text, _in_thread(thread, thread, falling_back=True) if thread else None)

    async def reply(self, to: Seen, text: str) -> str:
        plain = {"m.in_reply_to": {"event_id": to.event_id}}
        relation = _in_thread(to.thread, to.event_id, falling_back=False) if to.thread else plain
        return await self._say(to.room, text, relation)

    async def react(self, to: Seen, key: str) -> str:
        relation = {"rel_type": "m.annotation", "event_id": to.event_id, "key": key}
        return await self.send_event(to.room, {"m.relates_to": relation}, "m.reaction")

    async def _say(self, room: str, text: str, relation: Json | None) -> str:
        related = {"m.relates_to": relation} if relation else {}
        return await self.send_event(room, {"msgtype": "m.text", "body": text} | related)

    async def send_event(self, room: str, content: Json, event_type: str = "m.room.message") -> str:
        await self.until(lambda: room in self.client.rooms)
        async with self._using_keys:
            await self._tend_keys()
            sent = await self.client.room_send(room, event_type, content, ignore_unverified_devices=True)
        return str(_checked(sent).event_id)

    async def download(self, message: Seen) -> bytes:
        sealed = message.content.get("file")
        data: bytes = _checked(await self.client.download((sealed or message.content)["url"])).body
        if sealed:
            data = decrypt_attachment(data, sealed["key"]["k"], sealed["hashes"]["sha256"], sealed["iv"])
        return data

    async def _keep_syncing(self) -> None:
        while True:
            await self._sync(30_000)

    async def _sync(self, wait_ms: int) -> None:
        news = await self.client.sync(wait_ms, _FILTER)
        if isinstance(news, nio.ErrorResponse):
            return await asyncio.sleep(0.5)
        late, self.unreadable = self.unreadable, []
        for event in late:
            self._note(event.room_id, self.client.olm.decrypt_event(event) or event)
        for room, section in news.rooms.join.items():
            for event in section.timeline.events:
                self._note(room, event)
        if self.client.should_upload_keys or self.client.should_query_keys:
            async with self._using_keys:
                await self._tend_keys()
        async with self._news:
            self._news.notify_all()
        for room in news.rooms.invite if self._accepts else ():
            await self.client.join(room)
        return None

    async def _tend_keys(self) -> None:
        if self.client.should_upload_keys:
            await self.client.keys_upload()
        if self.client.should_query_keys:
            await self.client.keys_query()

    def _note(self, room: str, event: Any) -> None:
        source = event.source
        if isinstance(event, nio.MegolmEvent):
            event.room_id = room
            self.unreadable.append(event)
        elif source.get("type") in ("m.room.message", "m.reaction"):
            encrypted = getattr(event, "decrypted", False)
            self.seen.append(
                Seen(source["event_id"], room, source["sender"], source["type"], source["content"], encrypted)
            )


def _in_thread(root: str, after: str, *, falling_back: bool) -> Json:
    return {
        "rel_type": "m.thread",
        "event_id": root,
        "is_falling_back": falling_back,
        "m.in_reply_to": {"event_id": after},
    }


def _checked(response: Any) -> Any:
    if isinstance(response, nio.ErrorResponse):
        raise Problem(f"The homeserver refused: {response.message}.")
    return response
