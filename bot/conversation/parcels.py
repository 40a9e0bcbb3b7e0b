"""A letter with its address worked out, and how each kind is written to Matrix."""

import json
from dataclasses import dataclass
from functools import partial

import bot.wording  # noqa: F401
from agents.messages.approvals import Seed
from agents.messages.post import Call, File, Message, Priority, message_in
from agents.messages.rooms import (
    CloseRoom,
    DeclineRoom,
    InvitePerson,
    JoinRoom,
    OpenDirectRoom,
    OpenRoom,
    OpenTeamRoom,
    RemovePerson,
)
from bot.matrix.chat import LARGEST_CONTENT, Attachment, Chat
from bot.wording.text import Text, t, text
from bot.wording.word import word
from config.accounts import Account
from storage import outbox, rooms
from storage.database import Tx
from storage.outbox import Letter, LetterState
from storage.table import Json

_TEAM_BOTS = tuple(account for account in Account if account not in (Account.ADMIN, Account.MANAGER))


@dataclass(frozen=True)
class Parcel:
    letter: Letter
    room: str
    thread: str | None = None
    target: str | None = None


def address(tx: Tx, head: Letter) -> Parcel | None:
    """None while its room, or an event that it refers to, is still to be sent."""
    kind, room = Message.named(head.type), rooms.room_of(tx, head.place)
    if room is None and not issubclass(kind, OpenRoom):
        return None
    if kind is CloseRoom and any(other.id < head.id for other in outbox.waiting_for(tx, head.place)):
        return None
    events: list[str | None] = []
    for reference in (head.thread, head.target):
        if not reference or reference.startswith("$"):
            events.append(reference)
        elif (referred := outbox.marked(tx, reference)) and referred.state is LetterState.WAITING:
            return None
        else:
            # After a room's upgrade, nothing can refer to what was said in the old one.
            events.append(referred.event if referred and referred.room == room else None)
    letter = outbox.marked(tx, head.marker)
    return Parcel(letter, room or "", *events) if letter else None


async def deliver(chat: Chat, parcel: Parcel, marker: str, doubt: bool) -> tuple[str, str | None]:
    """Returns the room, and the event if there is one."""
    letter, room = parcel.letter, parcel.room
    match message := message_in(letter):
        case OpenRoom():
            room = await _open(chat, message, letter.account, marker, doubt)
        case CloseRoom():
            await chat.close_room(room, "The team was torn down.")
        case JoinRoom():
            await chat.join(letter.account, room)
        case DeclineRoom():
            await chat.decline(letter.account, room)
        case InvitePerson():
            await chat.invite(room, message.person)
        case RemovePerson():
            await chat.remove(room, message.person, message.reason)
        case _ if parcel.target or not (isinstance(message, Seed) or letter.priority == Priority.PROGRESS):
            event = await chat.send(
                letter.account,
                room,
                _content(parcel, message, chat.single_account),
                marker=marker,
                doubt_since_ms=letter.created_at if doubt else None,
                event_type="m.reaction" if isinstance(message, Seed) else "m.room.message",
                file=Attachment(message.name, message.mime, message.data)
                if isinstance(message, File)
                else None,
            )
            return room, event
    return room, None


async def _open(chat: Chat, message: OpenRoom, creator: Account, marker: str, doubt: bool) -> str:
    open_room = partial(chat.open_room, creator, marker=marker, doubt=doubt)
    match message:
        case OpenTeamRoom():
            topic = (
                f"The Patchroom team on {message.source}. !fix TEXT asks for a fix, and !help lists the rest."
            )
            return await open_room(
                name=message.name, topic=topic, people=message.people, bots=_TEAM_BOTS, in_space=True
            )
        case OpenDirectRoom():
            topic = "Your teams. !spinup NAME REPO starts one, and !help lists the rest."
            return await open_room(
                name="Patchroom manager", topic=topic, people=[message.person], bots=[], direct=True
            )
    topic = "The admin hands each piece of work to the manager here."
    return await open_room(
        name="Patchroom dispatch", topic=topic, people=[], bots=[Account.MANAGER], direct=True
    )


def _content(parcel: Parcel, message: Message, single_account: bool) -> Json:
    letter = parcel.letter
    if isinstance(message, Seed):
        return {"m.relates_to": {"rel_type": "m.annotation", "event_id": parcel.target, "key": message.key}}
    content: Json = {
        "m.mentions": {"user_ids": list(message.people)} if isinstance(message, Call) else {},
        "dev.patchroom": {
            "kind": message.kind,
            "card": letter.payload["card"],
            "state": letter.payload["state"],
        },
    }
    if not isinstance(message, File):
        worded = t("**{}** · {}", letter.account, word(message)) if single_account else word(message)
        # A notice never notifies, even with a mention.
        content |= {"msgtype": "m.text" if isinstance(message, Call) else "m.notice", **_bodies(worded)}
    if letter.priority == Priority.PROGRESS:
        edit = {
            "m.new_content": content,
            "m.relates_to": {"rel_type": "m.replace", "event_id": parcel.target},
        }
        return content | {key: f"* {content[key]}" for key in ("body", "formatted_body")} | edit
    relation: Json = {"m.in_reply_to": {"event_id": parcel.target or parcel.thread}}
    if parcel.thread:
        relation |= {"rel_type": "m.thread", "event_id": parcel.thread, "is_falling_back": not parcel.target}
    return content | {"m.relates_to": relation} if parcel.target or parcel.thread else content


def _bodies(worded: Text) -> Json:
    """Wording bounds its lists, but wide characters can still be too much. Then the middle goes."""
    room = LARGEST_CONTENT - 4000
    while True:
        bodies = {"body": worded.plain, "format": "org.matrix.custom.html", "formatted_body": worded.html}
        if len(json.dumps(bodies, ensure_ascii=False).encode()) <= room:
            return bodies
        third = len(worded.plain) // 3
        worded = text(f"{worded.plain[:third]}\n[… too long for one message …]\n{worded.plain[-third:]}")
