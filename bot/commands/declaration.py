"""How a command is declared. Its function's signature is its grammar.

Positional parameters are read in order, by their type. Keyword-only ones are `name=value` options,
or bare flags where they are `bool`. A `Literal` is a word that only makes the command read well.
Parsing, help, the tools and the reference page all derive from this.
"""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import Enum, auto
from typing import Annotated, Any, Literal, TypeVar, get_origin

from agents.messages.post import Address, Message
from agents.record.signing import Signer
from config.accounts import Account
from config.home import Home
from config.problem import Problem, did_you_mean
from config.settings import Settings
from storage.cards import Card
from storage.database import Tx
from storage.grants import Rank
from storage.teams import Team

F = TypeVar("F", bound=Callable[..., Any])

# The rest of the message, as it was typed.
Rest = Annotated[str, "rest"]
# The room's team, whose name is never read there, because the text after it could start with that word.
Here = Annotated[Team, "here"]
# A card that is only referred to: it may be of any team that the speaker can see, in any room.
AnyCard = Annotated[Card, "any"]

Reply = Message | tuple[Message, ...] | None


@dataclass(frozen=True)
class Installation:
    home: Home
    settings: Settings
    signer: Signer
    bots: Mapping[Account, str]


@dataclass(frozen=True)
class Call:
    """Who is speaking, and where: in a team's room, in a card's thread, in reply to a request."""

    tx: Tx
    installation: Installation
    person: str
    event: str
    sent_at: int
    encrypted: bool
    reply_to: Address
    team: Team | None = None
    card: Card | None = None
    run: int | None = None
    approval: int | None = None
    # A decision with no prefix is about what it answers, whatever cards its words name.
    bare: bool = False
    # A model or a program acts for the person, and so may not touch the rules of approval.
    by_tool: bool = False


class Reads(Enum):
    TEAM = auto()
    HERE = auto()
    CARD = auto()
    ANY_CARD = auto()
    FILLER = auto()
    WORD = auto()
    REST = auto()
    OPTION = auto()
    FLAG = auto()


@dataclass(frozen=True)
class Parameter:
    name: str
    reads: Reads
    optional: bool
    hint: str = ""

    @property
    def usage(self) -> str:
        if self.reads is Reads.FILLER:
            return self.name
        shown = {Reads.OPTION: f'{self.name}="…"', Reads.FLAG: self.name}.get(self.reads, self.name.upper())
        return f"[{shown}]" if self.optional or self.reads is Reads.HERE else shown


@dataclass(frozen=True)
class Command:
    name: str
    group: str
    rank: Rank
    summary: str
    detail: str
    parameters: tuple[Parameter, ...]
    run: Callable[..., Reply]
    tool: bool
    destroys: bool
    read_only: bool

    @property
    def usage(self) -> str:
        return " ".join([f"!{self.name}", *(parameter.usage for parameter in self.parameters)])


DECLARED: dict[str, Command] = {}

_GUARDED_GROUPS = ("Deciding", "People and set-up")
_POSITIONAL: dict[object, Reads] = {
    Team: Reads.TEAM,
    Team | None: Reads.TEAM,
    Here: Reads.HERE,
    Card: Reads.CARD,
    Card | None: Reads.CARD,
    AnyCard: Reads.ANY_CARD,
    str: Reads.WORD,
    Rest: Reads.REST,
}


def command(
    group: str,
    rank: Rank,
    *,
    tool: bool | None = None,
    destroys: bool = False,
    reads: bool | None = None,
    hints: Mapping[str, str] = {},
) -> Callable[[F], F]:
    """The docstring's first paragraph is the summary in `!help`, and the rest is for `!help COMMAND`.

    `tool=False` keeps a command from models and programs: it decides a request, grants a right, makes a
    secret or can loosen the rules of approval. That is the default for maintainers' and owners' commands in
    the groups on deciding and set-up. A tool that `destroys` is confirmed by the person first.
    One that only `reads` may be run unasked, which is the default for guests' commands.
    `hints` describe parameters, by name, to a model or a program.
    """
    offered = not (group in _GUARDED_GROUPS and rank >= Rank.MAINTAINER) if tool is None else tool
    harmless = rank is Rank.GUEST if reads is None else reads

    def declare(function: F) -> F:
        summary, _, detail = (inspect.getdoc(function) or "").partition("\n\n")
        _, *parameters = inspect.signature(function).parameters.values()
        name = function.__name__.rstrip("_")
        read = tuple(_parameter(given, hints.get(given.name, "")) for given in parameters)
        detail = " ".join(detail.split())
        DECLARED[name] = Command(
            name, group, rank, summary, detail, read, function, offered, destroys, harmless
        )
        return function

    return declare


def declared(name: str) -> Command:
    if name not in DECLARED:
        hint = did_you_mean(name, DECLARED, "!")
        raise Problem(f"There is no command !{name[:60]}.{hint} !help lists them all.")
    return DECLARED[name]


def _parameter(given: inspect.Parameter, hint: str) -> Parameter:
    if given.kind is given.KEYWORD_ONLY:
        reads = Reads.FLAG if given.annotation is bool else Reads.OPTION
    elif get_origin(given.annotation) is Literal:
        reads = Reads.FILLER
    else:
        reads = _POSITIONAL[given.annotation]
    optional = given.default is not given.empty or given.annotation in (Team | None, Card | None)
    return Parameter(given.name, reads, optional, hint)
