"""From the facts to the verdict, and the sentence that gives its reason."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from agents.proof.acceptance import Acceptance
from agents.proof.comparison import Comparison
from agents.proof.lineage import Lineage
from agents.proof.observation import PART, Status
from agents.proof.reading.change import Change
from agents.proof.reruns import Claim
from agents.proof.results import MOST_LISTED, Finding, Proof, Verdict
from agents.proof.trials import Trial

MOST_OF_A_KIND = 10
LONGEST_ID = 300


@dataclass(frozen=True)
class Facts:
    change: Change
    base: Trial
    head: Trial
    findings: list[Finding]
    must_fix: Sequence[str]
    must_be_green: bool
    comparison: Comparison = field(default_factory=Comparison)
    lineage: Lineage | None = None
    flaky: Collection[Claim] = ()
    acceptance: Acceptance = field(default_factory=Acceptance)

    def steady(self, claims: Iterable[Claim]) -> list[Claim]:
        return [claim for claim in claims if claim not in self.flaky]

    @property
    def fixed(self) -> list[str]:
        return [claim.passes.test for claim in self.steady(self.comparison.fixes) if claim.passes]

    @property
    def broken(self) -> list[str]:
        return [*(claim.fails.test for claim in self.steady(self.comparison.breaks)), *self.comparison.worse]

    @property
    def unfixed(self) -> list[str]:
        """What the change claims to fix and doesn't. A test that it removed or skipped is a finding."""
        red = set(self.head.seen.red) - {claim.fails.test for claim in self.flaky}
        earlier = self.lineage.earlier if self.lineage else {}
        claimed = set(self.must_fix)
        return [
            test
            for test in self.head.seen.red
            if test in red
            and (self.must_be_green or {earlier.get(test, test), test.partition("::")[0]} & claimed)
        ]


def decide(facts: Facts) -> Proof:
    base, head, found = facts.base.seen, facts.head.seen, facts.comparison
    masked = [found.masked[claim] for claim in facts.steady(found.masked)]
    findings = _in_order([*facts.findings, *masked, *found.findings])
    verdict, reason, output = _verdict(facts, [finding for finding in findings if finding.suspect])
    if not head.tests and not head.blocked and verdict is not Verdict.BLOCKED:
        reason += " The gate gives no results per test, so this rests on its exit status."
    return Proof(
        verdict=verdict,
        base=facts.base.commit,
        head=facts.head.commit,
        reason=reason,
        fixed_tests=_listed(test for test in facts.fixed if not test.startswith(PART)),
        broken_tests=_listed(facts.broken),
        already_red=_listed(found.already_red),
        flaky=_listed(claim.fails.test for claim in facts.flaky),
        gate_fixed=head.green and not base.green and not (facts.flaky and not facts.fixed),
        passed=len(head.having(Status.PASSED)),
        per_test=bool(head.tests),
        removed_tests=_listed(facts.lineage.removed if facts.lineage else ()),
        acceptance_passed=_listed(facts.acceptance.passed),
        acceptance_failed=_listed(facts.acceptance.failed),
        only_acceptance_failed=bool(facts.acceptance.failed),
        findings=tuple(findings[:MOST_LISTED]),
        changes=tuple(facts.change.summary[:MOST_LISTED]),
        output=output,
        gate_seconds=head.seconds,
    )


def _verdict(facts: Facts, suspects: list[Finding]) -> tuple[Verdict, str, str]:
    base, head = facts.base.seen, facts.head.seen
    if head.blocked and base.blocked:
        return Verdict.BLOCKED, head.blocked, head.output
    if head.blocked:
        return (
            Verdict.FAILED,
            f"The gate runs on the base, but not with the change. {head.blocked}",
            head.output,
        )
    if base.blocked and not head.green:
        return Verdict.BLOCKED, f"The base has no results to compare with. {base.blocked}", base.output
    if broken := facts.broken:
        return Verdict.FAILED, f"With the change, {_some(broken, 'fails', 'fail')}.", head.failure(broken)
    if unfixed := facts.unfixed:
        reason = f"The change was meant to fix it, but {_some(unfixed, 'still fails', 'still fail')}."
        return Verdict.FAILED, reason, head.failure(unfixed)
    if suspects:
        output = "\n".join(f"{finding.path}:{finding.line}: {finding.text}" for finding in suspects[:20])
        first = suspects[0]
        more = f" That is the first of {len(suspects)} such findings." if len(suspects) > 1 else ""
        return Verdict.SUSPECT, f"{first.path}:{first.line}: {first.text}{more}", output
    if not head.tests and head.parts and not head.parts[-1].ok:
        reason = (
            "The gate fails with and without the change and gives no results per test, so nothing shows "
            "what the change does. Make the gate green first."
        )
        return Verdict.BLOCKED, reason, head.failure(head.red)
    if failed := facts.acceptance.failed:
        reason = (
            f"The project's tests pass, but of the verifier's own, {_some(failed, 'fails', 'fail')}. "
            "Those were written without seeing the change, and may be wrong."
        )
        return Verdict.FAILED, reason, facts.acceptance.output
    if shown := [*sorted(facts.fixed, key=lambda test: test.startswith(PART)), *facts.acceptance.passed]:
        verbs = "fails without the change and passes with it", "fail without the change and pass with it"
        return Verdict.PROVEN, f"{_some(shown, *verbs)}. Nothing else broke.", ""
    flaky = [claim.fails.test for claim in facts.flaky]
    because = f" {_some(sorted(set(flaky)), 'is flaky', 'are flaky')}." if flaky else ""
    return Verdict.PASSED, f"Nothing broke, but no test shows the change.{because}", ""


def _some(tests: list[str], singular: str, plural: str) -> str:
    first = f"`{tests[0].removeprefix(PART)}`" if tests[0].startswith(PART) else tests[0]
    first = first[:LONGEST_ID]
    return f"{first} {singular}" if len(tests) == 1 else f"{first} and {len(tests) - 1} more {plural}"


def _listed(tests: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(test[:LONGEST_ID] for test in tests))[:MOST_LISTED]


def _in_order(findings: list[Finding]) -> list[Finding]:
    """Suspect ones first, one of a kind for a line, and no note about a line that is suspect anyway."""
    unique: dict[tuple[str, str, int], Finding] = {}
    suspected = {(finding.path, finding.line) for finding in findings if finding.suspect}
    counts: Counter[tuple[str, str]] = Counter()
    for finding in sorted(findings, key=lambda finding: not finding.suspect):
        is_covered = finding.kind == "expectation" and (finding.path, finding.line) in suspected
        key = finding.kind if finding.kind != "dependency" else finding.text, finding.path, finding.line
        if not is_covered and key not in unique:
            counts[finding.kind, finding.path] += 1
            if counts[finding.kind, finding.path] <= MOST_OF_A_KIND or finding.kind == "expectation":
                unique[key] = finding
    return list(unique.values())
