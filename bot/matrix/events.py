"""What a listening account hears, in one form whichever client sent it."""

from typing import Annotated, Literal

from pydantic import Field

from config.accounts import Account
from config.value import Value


class Event(Value):
    event_id: str
    room: str
    sender: str
    at_ms: int
    heard_by: Account


class SharedFile(Value):
    name: str
    url: str
    # An encrypted file's key, hash and counter.
    sealed: tuple[str, str, str] | None = None


class Said(Event):
    """A person's text, without its reply fallback. Quotes are left in."""

    type: Literal["said"] = "said"
    text: str
    thread: str | None = None
    reply_to: str | None = Field(None, description="Only a true reply, never a thread's fallback.")
    edit: bool = False
    file: SharedFile | None = Field(None, description="Then `text` is its caption.")
    in_clear: bool = Field(False, description="Plaintext in an encrypted room.")
    encrypted: bool = Field(False, description="Encrypted by one of the sender's devices.")


class Reacted(Event):
    """A person's reaction, without variation selectors and skin tones."""

    type: Literal["reacted"] = "reacted"
    target: str
    key: str


class Echo(Event):
    """One of our own events, or the creation of one of our rooms. It comes before any answer to it."""

    type: Literal["echo"] = "echo"
    marker: str


class Unreadable(Event):
    """An encrypted event whose key never came."""

    type: Literal["unreadable"] = "unreadable"


class Invited(Event):
    type: Literal["invited"] = "invited"
    direct: bool = False


class Membership(Event):
    """A person came or went, or somebody removed one of our bots."""

    type: Literal["membership"] = "membership"
    user: str
    membership: Literal["join", "leave", "ban"]


class Upgraded(Event):
    type: Literal["upgraded"] = "upgraded"
    new_room: str


Heard = Annotated[
    Said | Reacted | Echo | Unreadable | Invited | Membership | Upgraded, Field(discriminator="type")
]
