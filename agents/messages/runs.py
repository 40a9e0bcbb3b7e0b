"""What is said about a run."""

from agents.coders.tasks import Brief
from agents.facts import Method, Patch
from agents.jobs.channel import Usage
from agents.ladders.climb import Candidate
from agents.messages.post import Call, File, Message, Priority
from agents.proof.results import GateRun, Proof
from agents.search.hits import Hit
from agents.workspace.changes import Commit
from config.coders import Tier
from config.graph import Name
from config.value import Value
from storage.cards import Kind
from storage.runs import RunState, WaitsFor


class Dispatch(Message):
    """The admin's DM to the manager. The run starts when this has been sent."""

    kind = "handoff"

    card: str
    title: str
    requester: str


class Started(Message):
    card: str
    title: str
    room: str | None


class Standing(Value):
    card: str
    title: str
    state: RunState
    member: Name | None
    wait: WaitsFor | None
    doing: str
    merged: bool
    seconds: int
    usage: Usage


class LiveCard(Message):
    kind = "run"

    standing: Standing


class Handoff(Message):
    """What a role found. The engine fills in who is next."""

    kind = "handoff"
    priority = Priority.NEWS

    next: Name | None = None


class Accepted(Handoff):
    work: Kind
    difficulty: str = ""
    accept: tuple[str, ...] = ()
    gate: str
    patch: Patch | None = None
    # Where on GitHub the work came from.
    url: str = ""


class Located(Handoff):
    hits: tuple[Hit, ...]
    brief: Brief | None
    red: GateRun | None
    culprit: Commit | None
    changed: tuple[str, ...]


class Patched(Handoff):
    patch: Patch
    candidate: Candidate | None = None
    # Set where there is more than one.
    tier: Tier | None = None


class Verified(Handoff):
    proof: Proof


class SentBack(Handoff):
    reason: str


class Concluded(Handoff):
    """From a custom member."""

    member: str
    summary: str
    # Set if it added to the change.
    patch: Patch | None = None


class Question(Call):
    kind = "question"

    card: str
    question: str


class MergeWaits(Call):
    kind = "blocked"

    card: str
    reason: str


class Awaiting(Message):
    """A wait that needs nobody."""

    kind = "handoff"
    priority = Priority.NEWS

    reason: str


class Withheld(Call):
    kind = "blocked"

    card: str
    key: str


class Retrying(Message):
    kind = "handoff"
    priority = Priority.NEWS

    reason: str


class Blocked(Call):
    kind = "blocked"

    card: str
    title: str
    reason: str
    output: str
    hits: tuple[Hit, ...]
    culprit: Commit | None
    tried: tuple[Method, ...]
    has_patch: bool


class Dropped(Message):
    card: str
    reason: str
    can_retry: bool


class Summary(Message):
    kind = "summary"
    priority = Priority.NEWS

    card: str
    merged: str
    target: str
    approvers: tuple[str, ...]
    # Who merged it on GitHub itself, if the team didn't.
    merged_by: str
    is_review: bool
    records: int
    head: str
    signer: str
    file: str


class BundleFile(File):
    kind = "summary"
    priority = Priority.NEWS
