"""One account's sync loop."""

import asyncio
import json
import logging
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic import Field

from bot.matrix.api import Json, Refused, to_json
from bot.matrix.bots import Bots
from bot.matrix.device import Device
from bot.matrix.directory import WATCHED_STATE, Directory, query_devices
from bot.matrix.events import Heard, Invited, Said, Unreadable
from bot.matrix.hearing import envelope, hear
from bot.matrix.keys import ENCRYPTED
from bot.matrix.timeline import HEARD_TYPES, new_events, recent_events
from config.accounts import Account
from config.problem import Problem, Transient
from config.value import Value

KEY_WAIT = 20.0
POLL = 30.0
LONGEST_PAUSE = 3.0

Store = Callable[[list[Heard], str], Awaitable[None]]

log = logging.getLogger(__name__)

_NOTHING = {"not_types": ["*"]}


def sync_filter(rooms: Json) -> str:
    quiet = {"ephemeral": _NOTHING, "account_data": _NOTHING}
    return to_json({"presence": _NOTHING, "account_data": _NOTHING, "room": quiet | rooms}).decode()


_FIRST = sync_filter({"state": _NOTHING, "timeline": {"types": HEARD_TYPES, "limit": 1}})
_LATER = sync_filter({"state": {"types": WATCHED_STATE}, "timeline": {"types": HEARD_TYPES, "limit": 50}})


async def sync(device: Device, since: str | None, only: str, wait: float = 0) -> Json:
    query: Json = {"filter": only, "timeout": round(wait * 1000), "set_presence": "offline"}
    return await device.call(
        "GET", "sync", query=query | ({"since": since} if since else {}), timeout=wait + (30 if wait else 300)
    )


class _Position(Value):
    """Where to go on from. The events that wait for a key are part of it, so a restart loses none."""

    user: str
    batch: str | None = None
    waiting: tuple[tuple[str, str], ...] = Field((), description="Each event's room, and its JSON.")


class Listener:
    def __init__(self, bots: Bots, role: Account, directory: Directory, started: float) -> None:
        self._bots = bots
        self._role = role
        self._directory = directory
        self._started = started
        self._give_up_at: dict[str, float] = {}

    async def run(self, token: str | None, store: Store) -> None:
        position = _Position(user=self._bots.user_ids[self._role])
        if token and (stored := _Position.model_validate_json(token)).user == position.user:
            position = stored
        failures, answered = 0, False
        try:
            while True:
                try:
                    heard, reached = await self._turn(position, patient=answered and not failures)
                except Problem as problem:
                    self._directory.stop_watching()
                    await self._pause(problem, failures)
                    failures += 1
                    continue
                # The first call tells the caller that the homeserver answers.
                if heard or reached != position or not answered:
                    await store(heard, reached.model_dump_json())
                position, failures, answered = reached, 0, True
        finally:
            self._directory.stop_watching()

    async def _pause(self, problem: Problem, failures: int) -> None:
        if not failures:
            log.warning("%s can't sync: %s", self._role, problem)
        if not isinstance(problem, Transient):
            self._bots.report(f"{self._bots.user_ids[self._role]} can't read its rooms. {problem}")
        asked = problem.retry_after if isinstance(problem, Transient) else None
        await asyncio.sleep(asked or min(LONGEST_PAUSE, 0.05 * 2 ** min(failures, 10)))

    async def _turn(self, position: _Position, *, patient: bool) -> tuple[list[Heard], _Position]:
        device = await self._bots.ready(self._role)
        since = position.batch
        wait = (1 if position.waiting else POLL) if since and patient else 0
        news = await sync(device, since, _LATER if since else _FIRST, wait)
        self._directory.take_in(news)
        await device.keys.take_in(news)
        rooms = news.get("rooms", {})
        events = [(room, json.loads(event)) for room, event in position.waiting]
        for room, section in [*rooms.get("join", {}).items(), *rooms.get("leave", {}).items()]:
            timeline = section.get("timeline", {})
            found = await (
                new_events(device.call, room, device.user_id, timeline, since)
                if since
                else recent_events(device.call, room, timeline, self._started)
            )
            events += [(room, event) for event in found]
        heard, waiting = await self._read(device, events)
        for room, section in rooms.get("invite", {}).items():
            heard += self._invitations(room, section, since)
        held = tuple((room, json.dumps(event)) for room, event in waiting)
        return _in_order(heard), position.but(batch=news["next_batch"], waiting=held)

    async def _read(
        self, device: Device, events: list[tuple[str, Json]]
    ) -> tuple[list[Heard], list[tuple[str, Json]]]:
        """What a person sends after an event that waits for its key waits too, so their order is kept."""
        heard: list[Heard] = []
        waiting: list[tuple[str, Json]] = []
        held_up: set[tuple[str, str]] = set()
        for room, event in events:
            if (room, event["sender"]) not in held_up:
                if not self._is_sealed(event):
                    heard += await self._read_clear(device, room, event)
                    continue
                if opened := await self._open(device, room, event):
                    one = hear(room, opened, self._role, self._bots)
                    heard += [one.but(encrypted=True) if isinstance(one, Said) else one] if one else []
                    continue
                if time.monotonic() >= self._give_up_at.get(event["event_id"], float("inf")):
                    heard.append(Unreadable(**envelope(room, event, self._role)))
                    continue
            held_up.add((room, event["sender"]))
            waiting.append((room, event))
        deadline = time.monotonic() + KEY_WAIT
        self._give_up_at = {e["event_id"]: self._give_up_at.get(e["event_id"], deadline) for _, e in waiting}
        return heard, waiting

    def _is_sealed(self, event: Json) -> bool:
        match event:
            case {"type": kind, "content": {"session_id": str(), "ciphertext": str()}}:
                return kind == ENCRYPTED and event["sender"] not in self._bots
        return False

    async def _read_clear(self, device: Device, room: str, event: Json) -> list[Heard]:
        heard = hear(room, event, self._role, self._bots)
        if isinstance(heard, Said):
            in_clear = True
            with suppress(Refused):
                in_clear = await self._directory.is_encrypted(device, room)
            heard = heard.but(in_clear=in_clear)
        return [heard] if heard else []

    async def _open(self, device: Device, room: str, event: Json) -> Json | None:
        opened = device.keys.decrypt(room, event)
        if opened is None and device.keys.has_key(room, event):
            device.keys.learn(await query_devices(device.call, [event["sender"]]))
            opened = device.keys.decrypt(room, event)
        return opened

    def _invitations(self, room: str, section: Json, since: str | None) -> list[Invited]:
        me = self._bots.user_ids[self._role]
        # Only some homeservers give an invitation an id and a time.
        assumed = {"event_id": f"{room}/{since}", "origin_server_ts": time.time_ns() // 1_000_000}
        # The inviter's homeserver writes this list, and ours adds the real invitation at its end.
        for event in reversed(section.get("invite_state", {}).get("events", ())):
            match event:
                case {"type": "m.room.member", "state_key": user, "sender": str(sender)} if user == me:
                    about = envelope(room, assumed | event, self._role)
                    direct = event["content"].get("is_direct") is True
                    return [] if sender in self._bots else [Invited(**about, direct=direct)]
        return []


def _in_order(heard: list[Heard]) -> list[Heard]:
    """Rooms are interleaved by time, so a `revoke` in one comes before a later vote in another."""
    latest: dict[str, int] = {}
    times = []
    for one in heard:
        latest[one.room] = max(latest.get(one.room, 0), one.at_ms)
        times.append(latest[one.room])
    return [one for _, one in sorted(zip(times, heard, strict=True), key=lambda pair: pair[0])]
