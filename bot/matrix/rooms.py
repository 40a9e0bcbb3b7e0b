"""Opens, enters and closes rooms. Each of these can be repeated after a crash."""

from collections.abc import Sequence
from contextlib import suppress

from bot.matrix.api import MARKER, Json, Refused
from bot.matrix.bots import Bots
from bot.matrix.device import Device
from bot.matrix.directory import Directory, membership_of, read_state
from bot.matrix.keys import MEGOLM
from config.accounts import Account
from config.problem import Problem

# A room's people can invite, remove a role and upgrade. The creator outranks them, so it can close the room.
ROLE_LEVEL = 50
PERSON_LEVEL = 90
CLOSED_LEVEL = 100
# From version 12 a creator's power is infinite, and may not be listed.
_LISTS_CREATOR = {str(version) for version in range(1, 12)}
_PRESENT = ("join", "invite")


class ShutOut(Problem):
    """A bot is outside a room, and only a person can let it in."""


class Rooms:
    def __init__(self, bots: Bots, directory: Directory) -> None:
        self._bots = bots
        self._directory = directory
        self._by_marker: dict[tuple[Account, str], str] = {}
        self._version = ""
        self._closed: set[str] = set()

    async def create(
        self,
        creator: Account,
        marker: str,
        request: Json,
        *,
        people: Sequence[str] = (),
        roles: Sequence[Account] = (),
        encrypted: bool = False,
        doubt: bool,
    ) -> str:
        device = await self._bots.ready(creator)
        ranks = {self._bots.user_ids[role]: ROLE_LEVEL for role in roles} | dict.fromkeys(
            people, PERSON_LEVEL
        )
        ranks.pop(device.user_id, None)
        room = self._by_marker.get((creator, marker)) or (await self._find(device, marker) if doubt else None)
        if room:
            for user in ranks:
                if await membership_of(device, room, user) is None:
                    await self.invite(device, room, user)
        else:
            state = [{"type": "m.room.guest_access", "content": {"guest_access": "forbidden"}}]
            state += [{"type": "m.room.encryption", "content": {"algorithm": MEGOLM}}] if encrypted else []
            whole = request | {
                "preset": "private_chat",
                "invite": list(ranks),
                "initial_state": state,
                "creation_content": request.get("creation_content", {}) | {MARKER: marker},
                "power_level_content_override": await self._power_levels(device, ranks),
            }
            room = str((await device.call("POST", "createRoom", body=whole, timeout=180))["room_id"])
        self._by_marker[creator, marker] = room
        return room

    async def _power_levels(self, creator: Device, ranks: dict[str, int]) -> Json:
        if not self._version:
            capabilities = (await creator.call("GET", "capabilities"))["capabilities"]
            self._version = capabilities.get("m.room_versions", {}).get("default", "1")
        guarded = (
            "encryption",
            "history_visibility",
            "join_rules",
            "power_levels",
            "server_acl",
            "tombstone",
        )
        return {
            "users": ranks | ({creator.user_id: CLOSED_LEVEL} if self._version in _LISTS_CREATOR else {}),
            "invite": ROLE_LEVEL,
            "events": {f"m.room.{kind}": PERSON_LEVEL for kind in guarded},
        }

    async def _find(self, device: Device, marker: str) -> str | None:
        for room in (await device.call("GET", "joined_rooms"))["joined_rooms"]:
            query = {"format": "event"}
            creation = await device.call("GET", "rooms", room, "state", "m.room.create", "", query=query)
            content = creation.get("content", creation)
            ours = creation.get("sender", device.user_id) == device.user_id and "predecessor" not in content
            if ours and content.get(MARKER) == marker:
                return str(room)
        return None

    async def enter(self, role: Account, room: str) -> None:
        """Joins. Without an invitation, a bot that is inside gives one."""
        if room in self._closed:
            raise Problem(f"The room {room} is closed.")
        device = await self._bots.ready(role)
        with suppress(Refused):
            return await self._join(device, room)
        for host in self._bots.devices:
            if host is not device and host.user_id:
                with suppress(Refused):
                    await self.invite(await self._bots.ready(host.role), room, device.user_id)
                    return await self._join(device, room)
        raise ShutOut(
            f"{device.user_id} can't get into the room {room}. Invite it there as a moderator, "
            "and lift any ban on it."
        )

    async def _join(self, device: Device, room: str) -> None:
        await device.call("POST", "join", room, body={})
        self._directory.forget_room(room)

    async def leave(self, role: Account, room: str) -> None:
        device = await self._bots.ready(role)
        with suppress(Refused):
            await device.call("POST", "rooms", room, "leave", body={})

    async def invite(self, host: Device, room: str, user: str) -> None:
        if await membership_of(host, room, user) not in _PRESENT:
            await host.call("POST", "rooms", room, "invite", body={"user_id": user})
            self._directory.forget_room(room)

    async def remove(self, host: Device, room: str, user: str, reason: str) -> None:
        if await membership_of(host, room, user) in _PRESENT:
            await host.call("POST", "rooms", room, "kick", body={"user_id": user, "reason": reason})
            self._directory.forget_room(room)
        # Or they would get their rank back with a later invitation as a guest.
        levels = await read_state(host.call, room, "m.room.power_levels") or {}
        if levels.get("users", {}).pop(user, None) is not None:
            await host.call("PUT", "rooms", room, "state", "m.room.power_levels", "", body=levels)

    async def close(self, room: str, reason: str) -> None:
        self._closed.add(room)
        admin = await self._bots.ready(Account.ADMIN)
        # In a room that a person upgraded, the admin may lack the power to silence it.
        with suppress(Refused):
            levels = await read_state(admin.call, room, "m.room.power_levels") or {}
            if levels.get("events_default") != CLOSED_LEVEL:
                levels |= dict.fromkeys(["events_default", "state_default", "invite"], CLOSED_LEVEL)
                await admin.call("PUT", "rooms", room, "state", "m.room.power_levels", "", body=levels)
        members: dict[str, str] = {}
        self._directory.forget_room(room)
        with suppress(Refused):
            members = await self._directory.members(admin, room)
        # The admin goes last: while it is inside, a repeat can see who is left.
        for device in reversed(self._bots.devices):
            if members.get(self._bots.user_ids[device.role]) in _PRESENT:
                await self._bots.ready(device.role)
                with suppress(Refused):
                    await device.call("POST", "rooms", room, "leave", body={"reason": reason})
