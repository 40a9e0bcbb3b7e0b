"""Stores what the bots hear, then acts on each event exactly once."""

import asyncio
import logging
from functools import partial

from pydantic import TypeAdapter

from agents.teams.people import tell_owners
from bot.commands.declaration import Installation
from bot.conversation import membership, receipts, speech
from bot.matrix.chat import Chat
from bot.matrix.events import Echo, Heard, Invited, Membership, Reacted, Said, Unreadable, Upgraded
from config.accounts import Account
from config.problem import as_problem
from storage import inbox, marks
from storage.database import Database, Tx

_ORIGIN = "matrix"
_AT_ONCE = 20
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


async def act(db: Database, installation: Installation) -> None:
    def handle_some(tx: Tx) -> bool:
        received = inbox.oldest(tx, _ORIGIN, _AT_ONCE)
        for id, payload in received:
            if failure := tx.attempt(partial(_handle, tx, installation, payload)):
                tell_owners(tx, str(as_problem(failure)))
            inbox.mark_handled(tx, id)
        return len(received) == _AT_ONCE

    with db.watch(f"inbox:{_ORIGIN}") as watch:
        while True:
            if not await db.write(handle_some):
                await watch.changed()


def _handle(tx: Tx, installation: Installation, payload: str) -> None:
    match event := _HEARD.validate_json(payload):
        case Echo():
            receipts.echoed(tx, event)
        case Said():
            speech.said(tx, installation, event)
        case Reacted():
            speech.reacted(tx, installation, event)
        case Unreadable():
            speech.unreadable(tx, event)
        case Invited():
            membership.invited(tx, event, installation.bots)
        case Membership():
            membership.changed(tx, event, installation.bots, bool(installation.settings.rungs()))
        case Upgraded():
            membership.upgraded(tx, event)
