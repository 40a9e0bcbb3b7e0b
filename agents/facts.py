"""What a run has found so far. Each step reads it, and commits what it adds."""

from enum import StrEnum

from agents.coders.tasks import Brief
from agents.jobs.gates import Breakage
from agents.jobs.repository import Base, Size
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
    tried: tuple[Method, ...] = ()
    # Why the patch was sent back, for the fixer's next attempt.
    failure: str = ""

    acceptance: dict[str, str] | None = None
    doubts_raised: tuple[str, ...] = ()
    setup_approved: str = ""
    proof: Proof | None = None

    branch: str = ""
    # The merge may already have happened, so the run can't be cancelled.
    merging: bool = False
    merge_waits_for: str = ""
    merged: str = ""
    # The run stopped because the gate can't run, so it is worth retrying once the gate can.
    needs_gate: bool = False

    @classmethod
    def of(cls, run: Run) -> "Facts":
        return cls.model_validate(run.facts)
