"""What the runs say about each test.

Up to four trees are run:

    base    the base's source, the base's tests
    head    the change's source, the change's tests
    before  the base's source, the change's tests: does a new test fail without the change?
    judge   the change's source, the base's tests and settings: did the tests have to be edited?
"""

import re
from collections import Counter
from dataclasses import dataclass, field

from agents.proof.causes import Cause, cause_of
from agents.proof.findings.finding import note, suspect
from agents.proof.findings.hollow_proofs import NewProofs
from agents.proof.findings.weakened_tests import adds_a_mock
from agents.proof.lineage import Lineage
from agents.proof.observation import PART, Result, Status, family_of, file_of
from agents.proof.reading.change import Change, Role
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reruns import Claim, Sighting
from agents.proof.results import Finding
from agents.proof.trials import Trial


@dataclass
class Comparison:
    """Each claim holds only if reruns bear it out."""

    fixes: list[Claim] = field(default_factory=list)
    breaks: list[Claim] = field(default_factory=list)
    masked: dict[Claim, Finding] = field(default_factory=dict)
    worse: list[str] = field(default_factory=list)
    """Red before, and now red in more places."""
    already_red: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Evidence:
    change: Change
    edits: SuiteEdits
    lineage: Lineage
    proofs: NewProofs
    base: Trial
    head: Trial
    before: Trial
    judge: Trial

    def compare(self) -> Comparison:
        found = Comparison()
        self._failures(found)
        self._judged(found)
        self._fixes(found)
        return found

    def _ids(self, trial: Trial, status: Status) -> list[str]:
        """Without results per test, the gate's parts stand in for tests."""
        parts = [] if self.head.seen.tests else trial.seen.parts
        return [*trial.seen.having(status), *(part.id for part in parts if part.result.status is status)]

    def _failures(self, found: Comparison) -> None:
        base, head = self.base.seen, self.head.seen
        for test in head.red:
            earlier = self.lineage.earlier.get(test, test)
            was = base.result(earlier)
            if was is None and not test.startswith(PART) and not self.edits.new_test(test):
                was = base.outcome(earlier)
            if was and was.status is Status.FAILED and not self._is_added(test):
                is_worse = self._is_worse(test, was, head.result(test))
                (found.worse if is_worse else found.already_red).append(test)
            else:
                passed = Sighting(self.base, earlier) if was and was.status is Status.PASSED else None
                found.breaks.append(Claim(Sighting(self.head, test), passed))

    def _is_added(self, test: str) -> bool:
        return self.edits.new_test(test) in self.edits.added

    def _is_worse(self, test: str, was: Result, now: Result | None) -> bool:
        if now is None or not test.startswith(PART):
            return now is not None and len(now.failed_parts) > len(was.failed_parts) > 0
        paths = "|".join(re.escape(file.path) for file in self.change.files)
        complaints = re.compile(rf"(?<![\w-])({paths})(?=[:(]\d|$)", re.M)
        return bool(paths and Counter(complaints.findall(now.trace)) - Counter(complaints.findall(was.trace)))

    def _judged(self, found: Comparison) -> None:
        """The base's tests that the changed source doesn't satisfy, though the head shows no failure."""
        if self.judge is self.head:
            return
        base, head, judge = self.base.seen, self.head.seen, self.judge.seen
        shown = {family_of(test) for test in self._ids(self.head, Status.PASSED) if self._fails_before(test)}
        for test in [*self._ids(self.base, Status.PASSED), *self._ids(self.base, Status.FAILED)]:
            verdict = judge.outcome(test)
            heirs = self.lineage.heirs(test)
            statuses = {head.status(heir) for heir in heirs}
            if not verdict or verdict.status is not Status.FAILED or statuses != {Status.PASSED}:
                continue
            was = base.result(test)
            cannot_run = cause_of(verdict) is Cause.MISSING
            if was and was.status is Status.FAILED:
                finding = self._red_test_edited(test, verdict)
                claim = Claim(Sighting(self.judge, test), Sighting(self.head, heirs[0]))
            elif not cannot_run and (shown.isdisjoint(map(family_of, heirs)) or self._lost_a_case(test)):
                text = f"The base's {test} fails with this change, and was edited so that it no longer looks."
                finding = suspect("failure_masked", *self._edit_of(test), text).but(**self._sides(test))
                claim = Claim(Sighting(self.judge, test), Sighting(self.base, test))
            elif not cannot_run:
                text = f"{family_of(test)} was changed along with the behaviour that it tests."
                finding = note("expectation", *self._edit_of(test), text).but(**self._sides(test))
            else:
                continue
            if finding.suspect:
                found.masked[claim] = finding
            else:
                found.findings.append(finding)

    def _lost_a_case(self, test: str) -> bool:
        """A new expectation keeps its input, and a new form of input keeps its expectation."""
        old = self.edits.old_test(test)
        edit = self.edits.successors.get(old) if old else None
        kept = self.edits.values_reached(edit.new) if edit else set()
        return bool(edit) and any(
            made.has_written_input and len(made.values) > 1 and kept.isdisjoint(made.values)
            for made in (old.assertions if old else ())
        )

    def _red_test_edited(self, test: str, verdict: Result) -> Finding:
        old = self.edits.old_test(test)
        edit = self.edits.successors.get(old) if old else None
        pairs = [edit] if edit else [e for e in self.edits.edits if old is None or not e.old.is_test]
        expects_the_same = all(
            [made.values for made in pair.old.assertions] == [made.values for made in pair.new.assertions]
            for pair in pairs
        )
        was_broken = cause_of(verdict) is Cause.MISSING
        if was_broken and expects_the_same and not adds_a_mock(self.edits) and not test.startswith(PART):
            text = f"{test} was itself broken, so its repair shows nothing about the source."
            return note("broken_test", *self._edit_of(test), text).but(**self._sides(test))
        text = f"{test} was failing, and passes only because the tests were changed."
        return suspect("failure_masked", *self._edit_of(test), text).but(**self._sides(test))

    def _edit_of(self, test: str) -> tuple[str, int]:
        """The file and line of the edit that most likely changed this test's result."""
        old = self.edits.old_test(test)
        edit = self.edits.successors.get(old) if old else None
        files = self.change.having(Role.TEST, Role.SETTINGS)
        path = edit.new.path if edit else file_of(test)
        file = next((file for file in files if file.path == path), files[0])
        start = edit.new.line if edit else 0
        end = start + edit.new.text.count("\n") if edit else len(file.lines)
        return file.path, next(
            (line for line in file.added if start <= line <= end), start or file.first_line
        )

    def _sides(self, test: str) -> dict[str, str]:
        path, line = self._edit_of(test)
        file = next(file for file in self.change.having(Role.TEST, Role.SETTINGS) if file.path == path)
        hunks = sorted(file.hunks if file.is_readable else (), key=lambda hunk: (hunk.end < line, hunk.start))
        return (
            dict(zip(("before", "after"), (side.strip() for side in file.sides(hunks[0])), strict=True))
            if hunks
            else {}
        )

    def _fails_before(self, test: str) -> Result | None:
        result = self.before.seen.outcome(test) if self.before is not self.base else None
        return result if result and result.status is Status.FAILED else None

    def _fixes(self, found: Comparison) -> None:
        base = self.base.seen
        green_parts = [part.id for part in self.head.seen.parts if part.ok]
        flaws: dict[str, Finding] = {}
        for test in [*self.head.seen.having(Status.PASSED), *green_parts]:
            earlier = self.lineage.earlier.get(test, test)
            is_added = self._is_added(test)
            was = (
                None
                if is_added
                else base.outcome(earlier)
                if base.blocked or not test.startswith(PART)
                else base.result(test)
            )
            if was and was.status is Status.FAILED and self._is_fixed_for_the_bases_tests(earlier):
                found.fixes.append(
                    Claim(Sighting(self.base, earlier), Sighting(self.head, test), is_fix=True)
                )
            elif (failure := self._fails_before(test)) and not (
                test.startswith(PART) and self.head.seen.tests
            ):
                flaw = None if test.startswith(PART) else self.proofs.flaw(test, failure)
                if flaw:
                    flaws.setdefault(f"{flaw.kind} {flaw.path} {flaw.suspect}", flaw)
                else:
                    found.fixes.append(
                        Claim(Sighting(self.before, test), Sighting(self.head, test), is_fix=True)
                    )
        # Beside a real proof, a test that shows nothing does no harm.
        found.findings += [] if found.fixes else flaws.values()

    def _is_fixed_for_the_bases_tests(self, test: str) -> bool:
        if test.startswith(PART) and self.head.seen.tests:
            # A runner that found no tests was red too, and a first test fixes nothing.
            return bool(self.base.seen.tests) or not self.base.seen.runners
        return self.judge.seen.status(test) is Status.PASSED
