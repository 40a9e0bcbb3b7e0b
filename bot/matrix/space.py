"""The one Space that holds the team rooms. Filing a room waits its turn, so it never delays a team."""

import asyncio
from contextlib import suppress
from typing import Any

from bot.matrix.api import Json, Refused
from bot.matrix.bots import Bots
from bot.matrix.device import Device
from bot.matrix.directory import membership_of
from bot.matrix.events import Echo, Heard
from bot.matrix.rooms import Rooms
from config.accounts import Account
from config.private_file import write_private
from config.value import Value

_MARKER = "space"


class _Kept(Value):
    space: str = ""
    unfiled: dict[str, tuple[str, ...]] = {}
    filed: frozenset[str] = frozenset()


class Space:
    def __init__(self, bots: Bots, rooms: Rooms) -> None:
        self._bots = bots
        self._rooms = rooms
        self._path = bots.devices[0].credentials.path.with_suffix(".space")
        self._kept = _Kept.model_validate_json(self._path.read_bytes()) if self._path.exists() else _Kept()
        self._filing = asyncio.Lock()

    def _keep(self, **changes: Any) -> None:
        self._kept = self._kept.but(**changes)
        write_private(self._path, self._kept.model_dump_json())

    def _settle(self, room: str, *, filed: bool) -> None:
        unfiled = {other: people for other, people in self._kept.unfiled.items() if other != room}
        self._keep(unfiled=unfiled, filed=self._kept.filed | {room} if filed else self._kept.filed - {room})

    def add(self, room: str, people: tuple[str, ...]) -> None:
        self._keep(unfiled=self._kept.unfiled | {room: people})

    def __contains__(self, room: str) -> bool:
        return room in self._kept.filed or room in self._kept.unfiled

    def concerns(self, heard: Heard) -> bool:
        return heard.room == self._kept.space or (isinstance(heard, Echo) and heard.marker == _MARKER)

    async def file_rooms(self) -> None:
        async with self._filing:
            for room, people in self._kept.unfiled.items():
                admin = await self._bots.ready(Account.ADMIN)
                # A homeserver may forbid Spaces or invitations. The team's room works without them.
                with suppress(Refused):
                    await self._file(admin, room, people)
                self._settle(room, filed=True)

    async def _file(self, admin: Device, room: str, people: tuple[str, ...]) -> None:
        if not self._kept.space:
            request = {"name": "Patchroom", "topic": "Your teams", "creation_content": {"type": "m.space"}}
            self._keep(space=await self._rooms.create(Account.ADMIN, _MARKER, request, doubt=True))
        await self._link(admin, room, {"via": [admin.user_id.partition(":")[2]]})
        for person in people:
            # Someone who left the Space, or declined, isn't asked again.
            if await membership_of(admin, self._kept.space, person) is None:
                await self._rooms.invite(admin, self._kept.space, person)

    async def take_out(self, room: str) -> None:
        async with self._filing:
            if self._kept.space and room in self:
                with suppress(Refused):
                    await self._link(await self._bots.ready(Account.ADMIN), room, {})
            self._settle(room, filed=False)

    async def _link(self, admin: Device, room: str, link: Json) -> None:
        await admin.call("PUT", "rooms", self._kept.space, "state", "m.space.child", room, body=link)
