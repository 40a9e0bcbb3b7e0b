"""Puts typed messages in the outbox."""

import secrets
from enum import IntEnum
from typing import ClassVar, Literal

from config.accounts import Account
from config.value import Tagged, Value
from storage import calls, outbox, rooms
from storage.calls import Answer
from storage.database import Tx, now
from storage.outbox import Letter
from storage.runs import Run

Kind = Literal["run", "handoff", "approval", "question", "blocked", "summary", "reply"]


class Priority(IntEnum):
    PROGRESS = 0
    NEWS = 1
    AWAITED = 2


class Message(Tagged):
    kind: ClassVar[Kind] = "reply"
    priority: ClassVar[Priority] = Priority.AWAITED


class Call(Message):
    """A message that needs a person. Only these notify."""

    people: tuple[str, ...]


class File(Message):
    """Its text comes from the evidence, already redacted, and goes out byte for byte."""

    name: str
    mime: str
    text: str

    @property
    def data(self) -> bytes:
        return self.text.encode()


def preview_of(diff: str) -> str:
    """As much as a phone shows without a long scroll. The rest goes in a `File`."""
    return "".join(diff[:4000].splitlines(keepends=True)[:60])


class Address(Value):
    account: Account
    place: str
    thread: str | None = None
    # The event that this answers.
    target: str | None = None
    # The tool call that listens for what is sent here.
    call: int | None = None

    @property
    def lane(self) -> str:
        return f"{self.place} {self.thread or ''}"


def live_card_marker(run: int) -> str:
    return f"run-{run}"


def in_thread(run: Run, account: Account) -> Address:
    return Address(account=account, place=rooms.of_team(run.team), thread=live_card_marker(run.id))


def in_room(team: int, account: Account) -> Address:
    return Address(account=account, place=rooms.of_team(team))


def post(
    tx: Tx,
    to: Address,
    message: Message,
    *,
    run: Run | None = None,
    approval: int | None = None,
    marker: str | None = None,
    lane: str | None = None,
    priority: Priority | None = None,
    not_before: int = 0,
) -> None:
    """A message with a given marker is posted at most once, ever."""
    if marker and outbox.marked(tx, marker):
        return
    fields = message.model_dump(mode="json")
    fields = fields if isinstance(message, File) else tx.redactor.json(fields)
    if to.call:
        from agents.messages.rooms import direct  # It posts, so it imports this module.

        listener = calls.listener(tx, to.call)
        # A request for approval is answered in chat, and the reactions that are seeded on it follow it.
        follows = bool(to.target and outbox.marked(tx, to.target))
        if listener and not follows:
            calls.add_answer(tx, Answer(call=to.call, type=type(message).__name__, message=fields))
            if listener.quiet and message.kind != "approval":
                return
        if person := rooms.person_at(to.place):
            direct(tx, person)
    letter = Letter(
        marker=marker or secrets.token_hex(8),
        lane=lane or to.lane,
        priority=message.priority if priority is None else priority,
        run=run.id if run else None,
        approval=approval,
        type=type(message).__name__,
        created_at=now(),
        not_before=not_before,
        payload={
            "message": fields,
            "card": run.card if run else None,
            "state": run.state if run else None,
        },
        **to.model_dump(exclude={"call"}),
    )
    outbox.add(tx, letter)


def say(tx: Tx, run: Run, account: Account, message: Message) -> None:
    post(tx, in_thread(run, account), message, run=run)


def message_in(letter: Letter) -> Message:
    return Message.named(letter.type).model_validate(letter.payload["message"])
