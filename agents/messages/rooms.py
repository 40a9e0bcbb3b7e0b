"""Acts on rooms, which leave through the outbox in order with the messages."""

from agents.messages.post import Address, Message, post
from config.accounts import Account
from storage import outbox, rooms
from storage.database import Tx


class RoomAct(Message):
    pass


class OpenRoom(RoomAct):
    pass


class OpenTeamRoom(OpenRoom):
    name: str
    source: str
    people: tuple[str, ...]


class OpenDirectRoom(OpenRoom):
    person: str


class OpenDispatchRoom(OpenRoom):
    pass


class CloseRoom(RoomAct):
    """Leaves after everything that was posted to the place before it."""


class JoinRoom(RoomAct):
    pass


class DeclineRoom(RoomAct):
    pass


class InvitePerson(RoomAct):
    person: str


class RemovePerson(RoomAct):
    person: str
    reason: str


class Notice(Message):
    """A refusal or a failure, whose text names the cause and the remedy."""

    text: str


def direct(tx: Tx, person: str) -> Address:
    """The manager's DM with the person, opened if there is none."""
    return _opened(tx, Account.MANAGER, rooms.of_person(person), OpenDirectRoom(person=person))


def dispatch_room(tx: Tx) -> Address:
    return _opened(tx, Account.ADMIN, rooms.DISPATCH, OpenDispatchRoom())


def _opened(tx: Tx, account: Account, place: str, opening: OpenRoom) -> Address:
    address = Address(account=account, place=place)
    if rooms.room_of(tx, place):
        return address
    if not any(letter.type == type(opening).__name__ for letter in outbox.waiting_for(tx, place)):
        # A lane of its own, since letters for a room that was left may be waiting for this one.
        post(tx, address, opening, lane=f"open {place}")
    return address
