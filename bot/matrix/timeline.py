"""Reads a room's timeline backwards: to close a gap in a sync, or to find one of our own events."""

import math
import time
from collections.abc import AsyncIterator
from contextlib import suppress

from bot.matrix.api import MARKER, Call, Json, Refused, to_json

HEARD_TYPES = [
    "m.reaction",
    "m.room.create",
    "m.room.encrypted",
    "m.room.encryption",
    "m.room.member",
    "m.room.message",
    "m.room.tombstone",
]
PAGE = 100
FURTHEST_INVITATION = 1000
CLOCK_SKEW_MS = 10 * 60 * 1000


async def _backwards(call: Call, room: str, only: Json, **bounds: str) -> AsyncIterator[Json]:
    query: Json = {"dir": "b", "limit": PAGE, "filter": to_json(only).decode(), **bounds}
    while True:
        page = await call("GET", "rooms", room, "messages", query=query)
        for event in page["chunk"]:
            yield event
        if page.get("end") in (None, query.get("from")):
            return
        query["from"] = page["end"]


async def find_marked(call: Call, room: str, sender: str, marker: str, since_ms: int) -> str | None:
    async for event in _backwards(call, room, {"senders": [sender]}):
        if event["content"].get(MARKER) == marker:
            return str(event["event_id"])
        if event["origin_server_ts"] < since_ms - CLOCK_SKEW_MS:
            break
    return None


def previous_membership(event: Json) -> str | None:
    membership: str | None = event.get("unsigned", {}).get("prev_content", {}).get("membership")
    return membership


def _changes_to(membership: str, user: str, event: Json) -> bool:
    return (
        (event["type"], event.get("state_key")) == ("m.room.member", user)
        and event["content"].get("membership") == membership
        and previous_membership(event) != membership
    )


async def _newest_first(call: Call, room: str, timeline: Json, **bounds: str) -> AsyncIterator[Json]:
    for event in reversed(timeline.get("events", ())):
        yield event
    if timeline.get("limited") and "prev_batch" in timeline:
        # A room that we have been banned from can't be paged.
        with suppress(Refused):
            bounds["from"] = timeline["prev_batch"]
            async for event in _backwards(call, room, {"types": HEARD_TYPES}, **bounds):
                yield event


async def recent_events(call: Call, room: str, timeline: Json, started: float) -> list[Json]:
    """What happened after `started`, oldest first. An event's age needs no agreement between clocks."""
    events = []
    async for event in _newest_first(call, room, timeline):
        if event.get("unsigned", {}).get("age", math.inf) > (time.monotonic() - started) * 1000:
            break
        events.append(event)
    return events[::-1]


async def new_events(call: Call, room: str, user: str, timeline: Json, since: str) -> list[Json]:
    """All that happened after `since`, oldest first. In a room just entered, all from the invitation on."""
    events = []
    async for event in _newest_first(call, room, timeline, to=since):
        events.append(event)
        if _changes_to("join", user, event):
            events += await _before_joining(call, room, user, timeline, event)
            break
    return events[::-1]


async def _before_joining(call: Call, room: str, user: str, timeline: Json, join: Json) -> list[Json]:
    """Newest first: back to the invitation, or the creation of a room that `user` made."""
    earlier: list[Json] | None = None
    async for event in _newest_first(call, room, timeline):
        if earlier is None:
            earlier = [] if event["event_id"] == join["event_id"] else None
        elif previous_membership(join) != "invite":
            return [event] if event["type"] == "m.room.create" else []
        elif _changes_to("invite", user, event):
            return earlier
        elif len(earlier) == FURTHEST_INVITATION:
            break
        else:
            earlier.append(event)
    return []
