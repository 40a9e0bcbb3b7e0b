"""What a run has found so far. Each step reads it, and commits what it adds."""

from enum import StrEnum

from agents.coders.tasks import Brief
from agents.jobs.gates import Breakage
from agents.jobs.repository import Base, Size
from agents.ladders.climb import Climb
from agents.proof.results import GateRun, Proof
from agents.search.hits import Hit
from config.value import Value
from storage.runs import Run


class Method(StrEnum):
    AUTOFIX = "autofix"
    CODER = "coder"
    REVERT = "revert"
    PERSON = "person"


class Patch(Value):
    commit: str
    method: Method
    size: Size
    paths: tuple[str, ...]
    # The coder's own account of it, or what was run, reverted or checked.
    summary: str


class Proposal(Value):
    """The card's pull request."""

    number: int
    url: str
    # The digest of what the run last saw there.
    seen: str = ""
    # How often checks or reviewers have sent it back, and the reviews that were passed on to the fixer.
    returns: int = 0
    answered: tuple[int, ...] = ()
    merged: bool = False


class Facts(Value):
    base: Base | None = None
    questions: int = 0
    spec: str = ""
    accept: tuple[str, ...] = ()
    difficulty: str = ""

    # Set when the work is to mend a red gate.
    red: GateRun | None = None
    breakage: Breakage = Breakage()
    hits: tuple[Hit, ...] = ()
    brief: Brief | None = None
    runbooks: tuple[str, ...] = ()

    patch: Patch | None = None
    # The ways of fixing that have been used up.
    tried: tuple[Method, ...] = ()
    climb: Climb = Climb()
    # Why the patch was sent back, for the fixer's next attempt.
    failure: str = ""

    # What read-only members said before there was a patch, and the writing members who have had this one.
    advice: dict[str, str] = {}
    written_by: tuple[str, ...] = ()
    # The step that a person's review has let through.
    cleared_step: int = 0

    acceptance: dict[str, str] | None = None
    # The verifier's own tests that were taken to be wrong.
    dropped_tests: tuple[str, ...] = ()
    suspicion_raised: bool = False
    setup_approved: str = ""
    fork_approved: str = ""
    proof: Proof | None = None

    branch: str = ""
    pull: Proposal | None = None
    # The merge may already have happened, so the run can't be cancelled.
    merging: bool = False
    merge_waits_for: str = ""
    merged: str = ""
    # The run stopped because the gate can't run, so it is worth retrying once the gate can.
    needs_gate: bool = False

    def proposal(self, number: int, url: str) -> Proposal:
        return self.pull if self.pull and self.pull.number == number else Proposal(number=number, url=url)

    @classmethod
    def of(cls, run: Run) -> "Facts":
        return cls.model_validate(run.facts)
