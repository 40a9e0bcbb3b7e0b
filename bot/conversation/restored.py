"""The first start after a restore: catches up with the rooms, and repeats nothing that the lost home did.

The lost home answered what it heard. So whatever was said before its last message has had its effect, and
whatever was said after it is still owed an answer.
"""

import asyncio
import json
import logging
from collections import Counter
from datetime import UTC, datetime

from pydantic import TypeAdapter

from agents.messages.post import post
from agents.messages.rooms import direct
from agents.messages.teams import Trouble
from agents.teams.people import owners
from bot.commands.words import split_command
from bot.conversation import ears, receipts
from bot.matrix.bots import open_bots
from bot.matrix.chat import Chat, connect
from bot.matrix.events import Echo, Heard, Reacted, Said, Unreadable
from bot.matrix.homeserver import Embedded
from bot.matrix.renewal import renew
from config.accounts import Account
from config.home import Home
from config.matrix import MatrixSettings
from config.problem import Transient
from storage import cards, inbox, marks, rooms, teams
from storage.database import Database, Tx
from storage.upkeep import RESTORED

_HEARD: TypeAdapter[Heard] = TypeAdapter(Heard)
_MOST_LISTED = 20


async def catch_up(db: Database, home: Home, settings: MatrixSettings, embedded: Embedded | None) -> None:
    """Does nothing on any other start. Cut short, it starts over at the next."""
    if await db.read(marks.get, RESTORED) is None:
        return
    async with connect(home, settings, embedded) as chat, asyncio.TaskGroup() as group:
        for account in chat.listeners:
            group.create_task(_hear_out(db, chat, account))
    moved_on = bool(await db.read(lambda tx: _lost_messages(tx, _unhandled(tx))))
    while True:
        try:
            async with open_bots(home, settings, embedded) as bots:
                await renew(bots, moved_on)
            break
        except Transient as trouble:
            logging.getLogger("patchroom").warning("Can't renew the bots' keys yet: %s", trouble)
            await asyncio.sleep(trouble.retry_after or 3)
    await db.write(_settle)


async def _hear_out(db: Database, chat: Chat, account: Account) -> None:
    """With the backup's device, for which keys may still be waiting on the homeserver."""
    synced = asyncio.Event()
    listening = asyncio.create_task(ears.listen(db, chat, account, synced))
    listening.add_done_callback(lambda _: synced.set())
    try:
        while True:
            await synced.wait()
            synced.clear()
            if listening.done():
                return listening.result()
            position = await db.read(marks.get, f"sync:{chat.user_ids[account]}")
            if position and not json.loads(position)["waiting"]:
                return None
    finally:
        listening.cancel()
        await asyncio.wait([listening])


def _unhandled(tx: Tx) -> dict[int, Heard]:
    return {id: _HEARD.validate_json(payload) for id, payload in inbox.oldest(tx, "matrix", -1)}


def _taken_at(tx: Tx) -> int:
    return int(marks.get(tx, RESTORED) or 0)


def _lost_messages(tx: Tx, heard: dict[int, Heard]) -> list[Echo]:
    """What this installation wrote after the backup. A stamp starts with its time, by that same clock."""
    prefix, taken_at = receipts.installation(tx), _taken_at(tx)
    ours = (event for event in heard.values() if isinstance(event, Echo) and event.marker.startswith(prefix))
    return [echo for echo in ours if int(echo.marker.removeprefix(prefix).partition(".")[0]) > taken_at]


def _settle(tx: Tx) -> None:
    heard = _unhandled(tx)
    lost = _lost_messages(tx, heard)
    horizon = max((echo.at_ms for echo in lost), default=0)
    answered = {
        id: event
        for id, event in heard.items()
        if isinstance(event, Said | Reacted | Unreadable) and event.at_ms <= horizon and not _revokes(event)
    }
    inbox.mark_handled(tx, *answered)
    # So that a message which the lost home sent for this one is not sent again.
    for id, event in heard.items():
        if isinstance(event, Echo):
            receipts.echoed(tx, event)
            inbox.mark_handled(tx, id)
    # Each lost card had a message of its own, so its number, and with it its branch, is never used again.
    for room, count in Counter(echo.room for echo in lost).items():
        if team := rooms.team_at(rooms.place_of(tx, room) or ""):
            name = teams.get(tx, team).name
            marks.put(tx, f"cards-lost:{name}", str(cards.next_number(tx, name) - 1 + count))
    text = _news(int(marks.take(tx, RESTORED)), bool(lost), list(answered.values()))
    for owner in owners(tx):
        post(tx, direct(tx, owner), Trouble(people=(owner,), text=text))


def _revokes(event: Heard) -> bool:
    """The one command that is safer repeated than lost."""
    return isinstance(event, Said) and (split_command(event.text) or ("",))[0] == "revoke"


def _news(taken_at: int, moved_on: bool, answered: list[Said | Reacted | Unreadable]) -> str:
    moment = datetime.fromtimestamp(taken_at / 1000, UTC)
    lines = [
        f"I was restored from the backup of {moment:%Y-%m-%d %H:%M} UTC. What changed after it is not in my "
        "record: check rights and settings, and see !approvals. Console sessions and tokens have ended."
    ]
    if moved_on:
        lines.append("Commands and votes that were answered since are not repeated, except !revoke.")
    commands = [e for e in answered if isinstance(e, Said) and split_command(e.text)]
    lines += [f"- {e.sender}: {e.text.strip().splitlines()[0][:100]}" for e in commands[-_MOST_LISTED:]]
    if len(commands) > _MOST_LISTED:
        lines.append(f"Those are the last {_MOST_LISTED} of {len(commands)}.")
    if unread := sum(isinstance(event, Unreadable) for event in answered):
        lines.append(
            f"The backup has no key for {unread} of the messages since. Repeat any !revoke among them."
        )
    return "\n".join(lines)
