"""Reads a room's timeline backwards: to close a gap in a sync, or to find one of our own events."""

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


async def new_events(call: Call, room: str, user: str, timeline: Json, since: str | None) -> list[Json]:
    """All that happened after `since`, oldest first. For a room just entered, all since the invitation."""
    events: list[Json] = timeline.get("events", [])[::-1]
    start = {"from": timeline["prev_batch"]} if timeline.get("limited") and "prev_batch" in timeline else {}

    def find(membership: str, first: int = 0) -> int | None:
        return next((i for i in range(first, len(events)) if _changes_to(membership, user, events[i])), None)

    # A room that we have been banned from can't be paged.
    with suppress(Refused):
        if start and find("join") is None:
            async for event in _backwards(call, room, {"types": HEARD_TYPES}, **start, **_until(since)):
                events.append(event)
                if _changes_to("join", user, event):
                    break
    joined = find("join")
    if joined is None:
        return events[::-1]
    invited = previous_membership(events[joined]) == "invite"
    if start and (find("invite", joined) is None if invited else True):
        seen, furthest = (
            {event["event_id"] for event in events},
            joined + (FURTHEST_INVITATION if invited else 1),
        )
        with suppress(Refused):
            async for event in _backwards(call, room, {"types": HEARD_TYPES}, **start):
                if event["event_id"] not in seen:
                    events.append(event)
                    if len(events) > furthest or _changes_to("invite", user, event):
                        break
    entered = (find("invite", joined) if invited else None) or joined
    creation = [event for event in events[entered:] if event["type"] == "m.room.create"]
    return creation + events[entered::-1]


def _until(since: str | None) -> dict[str, str]:
    return {"to": since} if since else {}
