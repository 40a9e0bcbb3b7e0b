"""What is said about a request for approval."""

from agents.facts import Patch, Proposal
from agents.messages.post import Call, Message, Priority
from agents.proof.results import Proof
from storage.approvals import Action


class ApprovalRequest(Call):
    """The terms are filled in when the request is opened."""

    kind = "approval"

    people: tuple[str, ...] = ()
    needed: int = 1
    expiry: int = 0
    by_reaction: bool = True


class PatchRequest(ApprovalRequest):
    card: str
    title: str
    patch: Patch
    diff: str = ""
    diff_is_whole: bool = True


class MergeRequest(PatchRequest):
    target: str
    branch: str
    proof: Proof
    dropped_tests: tuple[str, ...]
    can_revise: bool
    pull: Proposal | None
    checks_pending: bool


class SetupRequest(PatchRequest):
    inputs: tuple[str, ...]
    setup: str


class Seed(Message):
    """The bot's own reaction on a request, so that one tap answers it."""

    priority = Priority.NEWS

    key: str


class Counted(Message):
    person: str
    have: int
    needed: int


class Reminder(Call):
    kind = "question"

    card: str
    action: Action
    room: str | None
    event: str | None
    seconds_left: int


class TeamKept(Message):
    team: str
