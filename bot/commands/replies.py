"""What commands answer with."""

from agents.facts import Patch
from agents.manager.cost import ManagerCost
from agents.messages.portfolio import CardWaits
from agents.messages.post import Message
from agents.messages.runs import Standing
from agents.proof.results import Verdict
from agents.record.bundle import GateResult
from agents.record.decisions import Decision
from config.team import Budget
from config.value import Value
from storage.approvals import Action
from storage.cards import Lane
from storage.grants import Grant
from storage.spending import Spent
from storage.steps import Step

# One message shows this many of anything, and says how many more there are.
MOST_SHOWN = 30


class Cancelled(Message):
    card: str
    parts: tuple[str, ...]


class TeamLine(Value):
    name: str
    source: str
    keep: bool
    gate: str
    room: str | None


class TeamList(Message):
    teams: tuple[TeamLine, ...]
    more: tuple[str, ...]


class Status(Message):
    standing: Standing
    lane: Lane
    blocked: str | None
    links: CardWaits
    steps: tuple[Step, ...]
    patch: Patch | None
    verdict: Verdict | None
    verdict_reason: str
    merged: str
    room: str | None
    thread: str | None


class PatchPreview(Message):
    card: str
    patch: Patch
    branch: str
    diff: str
    diff_is_whole: bool
    file_is_whole: bool


class LogPreview(Message):
    subject: str
    tail: str
    whole: bool


class Pending(Value):
    subject: str
    title: str
    action: Action
    commit: str
    verdict: Verdict | None
    seconds_left: int
    room: str | None
    event: str | None


class PendingList(Message):
    pending: tuple[Pending, ...]
    total: int


class Voted(Message):
    subject: str


class ProofSummary(Message):
    card: str
    state: str
    records: int
    head: str
    signer: str
    quality_gates: dict[str, GateResult]
    file: str


class Decided(Message):
    number: int


class DecisionLog(Message):
    team: str
    newest: tuple[Decision, ...]
    total: int


class Granted(Message):
    grant: Grant
    team: str | None
    seconds: int | None = None


class Revoked(Message):
    person: str
    team: str | None


class Setting(Value):
    key: str
    value: str
    origin: str


class SettingList(Message):
    team: str
    source: str
    settings: tuple[Setting, ...]
    people: tuple[Grant, ...]


class SettingChanged(Message):
    team: str
    setting: Setting
    trying: bool


class CommandHelp(Value):
    name: str
    group: str
    usage: str
    summary: str
    detail: str
    rank: str


class Help(Message):
    commands: tuple[CommandHelp, ...]


class TeamCost(Value):
    name: str
    paused: bool
    today: Spent
    ever: Spent
    day: Budget
    card: Budget
    cards: dict[str, Spent]


class Costs(Message):
    teams: tuple[TeamCost, ...]
    total: int
    manager: ManagerCost | None = None


class Paused(Message):
    teams: tuple[str, ...]
    paused: bool
    manager: bool = False
