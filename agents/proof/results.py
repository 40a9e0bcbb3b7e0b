"""What the verifier reports. The chat process imports this, so it stays light."""

from enum import StrEnum
from typing import Literal

from agents.workspace.changes import FileChange
from config.value import Value

MOST_LISTED = 500
"""Longer lists of tests, findings or files are cut to this, so that a result can be stored and sent."""


class Verdict(StrEnum):
    PROVEN = "proven"
    PASSED = "passed"
    SUSPECT = "suspect"
    FAILED = "failed"
    BLOCKED = "blocked"

    @property
    def good(self) -> bool:
        return self in (Verdict.PROVEN, Verdict.PASSED)


class GateRun(Value):
    commit: str
    state: Literal["green", "red", "blocked"]
    reason: str = ""
    """Why it is blocked, with the remedy."""
    per_test: bool = False
    passed: int = 0
    failed: tuple[str, ...] = ()
    failed_commands: tuple[str, ...] = ()
    """The gate's commands that failed for another reason than a failed test, such as a linter."""
    output: str = ""
    seconds: float = 0.0


class Finding(Value):
    kind: str
    suspect: bool
    path: str
    line: int
    text: str
    before: str = ""
    after: str = ""


class Proof(Value):
    verdict: Verdict
    base: str
    head: str
    reason: str
    fixed_tests: tuple[str, ...] = ()
    broken_tests: tuple[str, ...] = ()
    already_red: tuple[str, ...] = ()
    flaky: tuple[str, ...] = ()
    gate_fixed: bool = False
    passed: int = 0
    per_test: bool = False
    removed_tests: tuple[str, ...] = ()
    acceptance_passed: tuple[str, ...] = ()
    """The verifier's own tests that fail on the base and pass with the change."""
    acceptance_failed: tuple[str, ...] = ()
    """The verifier's own tests that fail with and without the change."""
    only_acceptance_failed: bool = False
    """The verdict is `failed` for those tests alone, and they may be wrong."""
    findings: tuple[Finding, ...] = ()
    changes: tuple[FileChange, ...] = ()
    output: str = ""
    gate_seconds: float = 0.0


class Score(Value):
    """How a candidate did on the tests, for choosing between candidates."""

    verdict: Verdict
    passes: tuple[str, ...] = ()
    fails: tuple[str, ...] = ()
    only_acceptance_failed: bool = False
    failure: str = ""
    whole_gate: bool = True

    @classmethod
    def of(cls, proof: Proof) -> "Score":
        fails = (*proof.broken_tests, *proof.acceptance_failed)
        if proof.verdict is not Verdict.FAILED:
            fails = ()
        elif not proof.only_acceptance_failed:
            fails = (*fails, *proof.already_red) or ("the gate",)
        return cls(
            verdict=proof.verdict,
            passes=(*proof.fixed_tests, *proof.acceptance_passed),
            fails=fails,
            only_acceptance_failed=proof.only_acceptance_failed,
            failure="" if proof.verdict.good else f"{proof.reason}\n\n{proof.output}".strip(),
        )
