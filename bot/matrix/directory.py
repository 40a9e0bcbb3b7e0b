"""Who can read a room: whether it is encrypted, its members, and their devices.

The listeners' syncs say when any of that changes, so the roles that only speak need no sync before they
send. An answer is remembered only while a listener is watching the room, and only if it was given to a
member: an account that was removed is told how the room was then.
"""

from collections.abc import Iterable

from bot.matrix.api import Call, Json, Refused
from bot.matrix.device import Device
from bot.matrix.keys import DeviceLists

WATCHED_STATE = ("m.room.member", "m.room.encryption")


class Directory:
    def __init__(self) -> None:
        self._watched: set[str] = set()
        self._encrypted: dict[str, bool] = {}
        self._members: dict[str, dict[str, str]] = {}
        self._devices: dict[str, Json] = {}
        # An answer that was on its way during a change may be from before it.
        self._changes = 0

    def take_in(self, sync: Json) -> None:
        rooms, lists = sync.get("rooms", {}), sync.get("device_lists", {})
        for room, news in rooms.get("join", {}).items():
            timeline = news.get("timeline", {})
            events = [*news.get("state", {}).get("events", ()), *timeline.get("events", ())]
            if timeline.get("limited") or any(event["type"] in WATCHED_STATE for event in events):
                self.forget_room(room)
            self._watched.add(room)
        for room in rooms.get("leave", {}):
            self.forget_room(room)
            self._watched.discard(room)
        for user in [*lists.get("changed", ()), *lists.get("left", ())]:
            self._changes += 1
            self._devices.pop(user, None)

    def forget_room(self, room: str) -> None:
        self._changes += 1
        self._members.pop(room, None)
        # Encryption can't be turned off.
        if not self._encrypted.get(room):
            self._encrypted.pop(room, None)

    def stop_watching(self) -> None:
        for room in self._watched:
            self.forget_room(room)
        self._watched.clear()
        self._devices.clear()

    async def is_encrypted(self, asker: Device, room: str) -> bool:
        if room in self._encrypted:
            return self._encrypted[room]
        before = self._changes
        encrypted = await read_state(asker.call, room, "m.room.encryption") is not None
        if encrypted or (
            room in self._watched
            and await membership_of(asker, room, asker.user_id) == "join"
            and self._still_holds(room, before)
        ):
            self._encrypted[room] = encrypted
        return encrypted

    async def members(self, asker: Device, room: str) -> dict[str, str]:
        """The membership of everybody who has one."""
        if room in self._members:
            return self._members[room]
        before = self._changes
        listed = await asker.call("GET", "rooms", room, "members")
        members = {event["state_key"]: event["content"]["membership"] for event in listed["chunk"]}
        if members.get(asker.user_id) == "join" and self._still_holds(room, before):
            self._members[room] = members
        return members

    async def devices(self, call: Call, room: str, users: Iterable[str]) -> DeviceLists:
        """Leaves out a user whose homeserver didn't answer."""
        joined = {user for user, state in self._members.get(room, {}).items() if state == "join"}
        # A sync tells of new devices only for those who have joined.
        known = {user: self._devices.get(user) if user in joined else None for user in users}
        before = self._changes
        fresh = await query_devices(call, [user for user, devices in known.items() if devices is None])
        if self._still_holds(room, before):
            self._devices |= {user: devices for user, devices in fresh.items() if user in joined}
        return {user: devices for user, devices in (known | fresh).items() if devices is not None}

    def _still_holds(self, room: str, before: int) -> bool:
        return room in self._watched and before == self._changes


async def query_devices(call: Call, users: list[str]) -> dict[str, Json]:
    if not users:
        return {}
    request = {"device_keys": {user: [] for user in users}, "timeout": 10_000}
    listed = await call("POST", "keys", "query", body=request)
    answered = [user for user in users if user.partition(":")[2] not in listed.get("failures", {})]
    return {user: listed.get("device_keys", {}).get(user, {}) for user in answered}


async def membership_of(asker: Device, room: str, user: str) -> str | None:
    return (await read_state(asker.call, room, "m.room.member", user) or {}).get("membership")


async def read_state(call: Call, room: str, event_type: str, key: str = "") -> Json | None:
    try:
        return await call("GET", "rooms", room, "state", event_type, key)
    except Refused as refusal:
        if refusal.code == "M_NOT_FOUND":
            return None
        raise
