"""Stores what the bots hear, then acts on each event exactly once."""

import asyncio
import heapq
import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial

from pydantic import TypeAdapter

from agents.teams.people import tell_owners
from bot.commands.declaration import Installation
from bot.conversation import membership, receipts, speech, uploads
from bot.matrix.chat import Chat
from bot.matrix.events import (
    Echo,
    Heard,
    Invited,
    Membership,
    Reacted,
    Said,
    SharedFile,
    Unreadable,
    Upgraded,
)
from config.accounts import Account
from config.problem import as_problem
from storage import inbox, marks
from storage.database import Database, Tx
from storage.inbox import Received

_ORIGIN = "matrix"
_AT_ONCE = 20
_LONGEST_CATCH_UP = 10
_HEARD: TypeAdapter[Heard] = TypeAdapter(Heard)


async def listen(db: Database, chat: Chat, account: Account, synced: asyncio.Event) -> None:
    mark = f"sync:{chat.user_ids[account]}"

    def store(tx: Tx, events: list[Heard], token: str) -> None:
        for event in events:
            inbox.add(tx, _ORIGIN, f"{event.type} {event.event_id}", event.model_dump_json())
        marks.put(tx, mark, token)

    async def keep(events: list[Heard], token: str) -> None:
        await db.write(store, events, token)
        synced.set()

    async with asyncio.TaskGroup() as group:

        def report(trouble: str) -> None:
            logging.getLogger("patchroom").error("%s", trouble)
            group.create_task(db.write(tell_owners, trouble))

        await chat.listen(account, await db.read(marks.get, mark), keep, report)


async def act(db: Database, installation: Installation, synced: Iterable[asyncio.Event]) -> None:
    def handle(tx: Tx, received: Sequence[Received]) -> int:
        for id, payload in received:
            if failure := tx.attempt(partial(_handle, tx, installation, payload)):
                tell_owners(tx, str(as_problem(failure)))
            inbox.mark_handled(tx, id)
        return len(received)

    with db.watch(f"inbox:{_ORIGIN}") as watch:
        # A right that was revoked in a DM, while we were down, must be gone before what followed in a room.
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.gather(*(event.wait() for event in synced)), _LONGEST_CATCH_UP)
        backlog = await db.read(_backlog)
        for start in range(0, len(backlog), _AT_ONCE):
            await db.write(handle, backlog[start : start + _AT_ONCE])
        while True:
            if await db.write(lambda tx: handle(tx, inbox.oldest(tx, _ORIGIN, _AT_ONCE))) < _AT_ONCE:
                await watch.changed()


def _backlog(tx: Tx) -> list[Received]:
    """Each listener's events keep their order, and the listeners' are merged by time."""
    heard: dict[str, list[tuple[int, Received]]] = defaultdict(list)
    for received in inbox.oldest(tx, _ORIGIN, -1):
        event = json.loads(received.payload)
        heard[event["heard_by"]].append((event["at_ms"], received))
    return [received for _, received in heapq.merge(*heard.values())]


def _handle(tx: Tx, installation: Installation, payload: str) -> None:
    match event := _HEARD.validate_json(payload):
        case Echo():
            receipts.echoed(tx, event)
        case Said(file=SharedFile() as file):
            uploads.heard(tx, installation, event, file)
        case Said():
            speech.said(tx, installation, event)
        case Reacted():
            speech.reacted(tx, installation, event)
        case Unreadable():
            speech.unreadable(tx, event)
        case Invited():
            membership.invited(tx, event, installation.bots)
        case Membership():
            membership.changed(tx, event, installation.bots, bool(installation.settings.model))
        case Upgraded():
            membership.upgraded(tx, event)
