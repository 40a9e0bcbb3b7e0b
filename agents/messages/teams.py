"""What is said about a team."""

from agents.messages.post import Call, Message
from agents.proof.results import GateRun
from agents.search.hits import Hit
from config.team import Budget
from storage.runbooks import Runbook


class Welcome(Message):
    has_model: bool


class SpunUp(Message):
    team: str
    source: str
    keep: bool
    budget: Budget
    room: str


class StillTrying(Message):
    team: str
    setup: str
    gate: str


class Surveyed(Message):
    team: str
    branch: str
    gate: str
    detected_from: str
    result: GateRun
    has_model: bool
    on_github: bool = False


class GateQuestion(Call):
    kind = "question"

    team: str
    gate: str
    reason: str
    output: str


class TornDown(Message):
    team: str
    source: str
    saved: str | None


class Found(Message):
    hits: tuple[Hit, ...]


class Recalled(Message):
    runbooks: tuple[Runbook, ...]


class Trouble(Call):
    """Something that only an owner can mend."""

    kind = "blocked"

    text: str


class Answered(Message):
    text: str
    by_model: bool
