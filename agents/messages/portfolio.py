"""What is said about boards, links and the portfolio."""

from typing import Literal

from agents.messages.approvals import ApprovalRequest
from agents.messages.post import Call, Message, Priority
from config.value import Value
from storage.cards import Lane
from storage.news import Happened
from storage.runs import WaitsFor
from storage.spending import Spent

# What keeps a card from starting when it waits for no other.
Obstacle = Literal["pause", "work_limit", "approval_limit"]


class CardLine(Value):
    """The cards in `after` and `holds_up` may be other teams', so only their ids are given."""

    id: str
    title: str
    lane: Lane
    blocked: str | None
    wait: WaitsFor | None
    queued: bool
    foundation: bool
    after: tuple[str, ...]
    holds_up: tuple[str, ...]


class Some(Value):
    first: tuple[CardLine, ...]
    total: int


class Board(Message):
    team: str
    counts: dict[Lane, int]
    lanes: dict[Lane, tuple[CardLine, ...]]


class Tally(Value):
    teams: int
    lanes: dict[Lane, int]
    spent: Spent


class TeamRollup(Value):
    name: str
    paused: bool
    tally: Tally
    # What waits for a person, is blocked, or is on the critical path.
    notable: Some


class Rollup(Message):
    teams: tuple[TeamRollup, ...]
    everything: Tally
    needing_people: int
    quiet: Tally
    page: int
    pages: int


class Plan(Message):
    team: str | None
    stages: tuple[Some, ...]
    later: int


class Changes(Message):
    changes: dict[Happened, Some]
    watched: bool = False


class Watching(Message):
    team: str | None
    # None once it is off.
    seconds: int | None


class CardWaits(Message):
    """Where a card stands that has no run under way, or whose links have changed."""

    card: CardLine
    obstacle: Obstacle | None
    parent: str | None


class Split(Message):
    kind = "handoff"
    priority = Priority.NEWS

    card: str
    parts: tuple[CardLine, ...]
    last: str


class Stranded(Call):
    kind = "blocked"

    cards: tuple[str, ...]
    blocker: str
    torn_down: bool


class NotStarted(Call):
    kind = "blocked"

    card: str
    reason: str


class TeardownQuestion(ApprovalRequest):
    team: str
    cards: tuple[str, ...]
    # Other teams' cards that wait for this one's.
    waiters: tuple[str, ...]


class DisposalRequest(ApprovalRequest):
    team: str
    source: str


Spared = Literal["standing", "unused", "blocked", "busy", "awaited"]


class Disposal(Message):
    dry: bool
    drained: tuple[str, ...]
    on_github: tuple[str, ...]
    # How many of those wait for an answer now.
    asked: int
    spared: dict[Spared, tuple[str, ...]]
