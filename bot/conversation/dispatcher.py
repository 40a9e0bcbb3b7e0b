"""Sends the outbox: in order within a lane, the most urgent lane first, and within each account's limits."""

import asyncio
from collections import Counter
from collections.abc import Hashable

from agents.messages.post import Message, Priority
from agents.messages.rooms import JoinRoom, OpenRoom, RoomAct
from agents.traces import subjects
from bot.conversation import membership, receipts, secrecy
from bot.conversation.parcels import Parcel, address, deliver
from bot.matrix.chat import Chat, ShutOut
from config.log import about
from config.problem import Transient, as_problem
from storage import outbox, rooms
from storage.database import Database, Tx, now
from storage.outbox import Letter

_LONGEST_BACKOFF = 15_000
# After a 429, progress edits leave the account's next few events to messages that matter.
_PROGRESS_YIELDS = 20_000
_NEWS_WAITS = 500


class Dispatcher:
    def __init__(self, db: Database, chat: Chat) -> None:
        self._db = db
        self._chat = chat
        # Lanes and senders that have a letter under way, and those that must rest until a time.
        self._busy: set[Hashable] = set()
        self._resting: dict[Hashable, int] = {}
        self._failures: Counter[str] = Counter()
        self._doubted: set[str] = set()
        # The lane of the latest news to leave, and the time after which the next won't wait for it.
        self._latest: tuple[str, int] = "", 0

    async def run(self) -> None:
        prefix = await self._db.read(receipts.installation)
        # The first letter of any lane may have gone out just before the last process died.
        self._doubted = {head.marker for head in await self._db.read(outbox.heads)}
        with self._db.watch("outbox") as watch:
            async with asyncio.TaskGroup() as group:
                while True:
                    self._resting = {key: until for key, until in self._resting.items() if until > now()}
                    parcels, wake_at = await self._db.read(self._choose, set(self._busy), dict(self._resting))
                    for parcel in parcels:
                        self._busy |= {parcel.letter.lane, self._sender(parcel.letter)}
                        group.create_task(self._send(parcel, prefix)).add_done_callback(lambda _: watch.set())
                    await watch.changed(wake_at)

    def _sender(self, letter: Letter) -> Hashable:
        """A homeserver limits an account's events, and each kind of act on rooms, apart."""
        act = letter.type if issubclass(Message.named(letter.type), RoomAct) else None
        return self._chat.user_ids[letter.account], act

    def _choose(
        self, tx: Tx, busy: set[Hashable], resting: dict[Hashable, int]
    ) -> tuple[list[Parcel], int | None]:
        parcels, later, moment = [], [], now()
        heads = outbox.heads(tx)
        # A new room's echo, which gives it an address, comes before its encryption and its invitations.
        opening = {head.place: head for head in heads if issubclass(Message.named(head.type), OpenRoom)}
        for head in heads:
            sender = self._sender(head)
            if busy & {head.lane, sender} or opening.get(head.place, head) is not head:
                continue
            due = max(
                head.not_before,
                *(resting.get(key, 0) for key in (head.lane, sender, (sender, head.priority))),
            )
            if due > moment:
                later.append(due)
            elif _is_news(head) and self._latest[0] in busy and self._latest[1] > moment:
                later.append(self._latest[1])
            elif parcel := address(tx, head):
                parcels.append(parcel)
                busy |= {sender, head.lane}
                if _is_news(head):
                    self._latest = head.lane, moment + _NEWS_WAITS
        return parcels, min(later, default=None)

    async def _send(self, parcel: Parcel, prefix: str) -> None:
        letter = parcel.letter
        try:
            parcel = await secrecy.revealed(self._db, self._chat, parcel)
            room, event = await deliver(
                self._chat, parcel, prefix + letter.stamp, letter.marker in self._doubted
            )
        except Transient as trouble:
            await self._rest(letter, trouble)
        except Exception as error:
            if isinstance(error, ShutOut) and await self._db.read(membership.waits_outside, letter):
                await self._rest(letter, Transient(str(error)))
            else:
                await self._db.write(_refused, letter, error)
        else:
            await self._db.write(receipts.delivered, letter.marker, room, event)
            self._doubted.discard(letter.marker)
            del self._failures[letter.lane]
            if letter.type == JoinRoom.__name__:
                for lane in self._failures:
                    self._resting.pop(lane, None)
        finally:
            self._busy -= {letter.lane, self._sender(letter)}

    async def _rest(self, letter: Letter, trouble: Transient) -> None:
        sender = self._sender(letter)
        if trouble.retry_after is None or issubclass(Message.named(letter.type), RoomAct):
            self._doubted.add(letter.marker)
        if trouble.retry_after is None:
            self._failures[letter.lane] += 1
            self._resting[letter.lane] = now() + min(
                125 << min(self._failures[letter.lane], 10), _LONGEST_BACKOFF
            )
            await self._db.write(receipts.delayed)
        elif trouble.retry_after:
            self._resting[sender] = now() + int(trouble.retry_after * 1000)
            self._resting[sender, Priority.PROGRESS] = self._resting[sender] + _PROGRESS_YIELDS


def _is_news(letter: Letter) -> bool:
    """Runs speak one at a time, or a reply would queue behind all their messages at the homeserver."""
    return letter.priority < Priority.AWAITED or bool(letter.run and not letter.target)


def _refused(tx: Tx, letter: Letter, error: Exception) -> None:
    team = rooms.team_at(letter.place)
    with about(**subjects.of_run(tx, letter.run) if letter.run else subjects.of_team(tx, team)):
        receipts.refused(tx, letter, as_problem(error))
