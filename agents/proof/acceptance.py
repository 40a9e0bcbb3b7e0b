"""The verifier's own tests, written from the request without a look at the change."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from agents.proof.causes import Cause, cause_of
from agents.proof.observation import Status
from agents.proof.observe import Skipped
from agents.proof.reruns import Claim, Sighting, flaky_claims
from agents.proof.trials import Bench, Trial


@dataclass(frozen=True)
class Acceptance:
    passed: list[str] = field(default_factory=list)
    failed: list[str] = field(default_factory=list)
    output: str = ""


async def try_acceptance(bench: Bench, base: Trial, head: Trial, files: Mapping[str, str]) -> Acceptance:
    """They run apart from the gate's own run, where a linter would judge them too.

    A test counts only if it fails on the base. One that still fails for want of a name has guessed at an
    interface, so it says nothing about the change.
    """
    contents = {path: text.encode(errors="replace") for path, text in files.items()}
    known = {test for test in {*base.seen.tests, *head.seen.tests} if test.partition("::")[0] not in files}

    async def laid_over(trial: Trial) -> Trial:
        commit = await bench.mix(trial.commit, contents)
        return await bench.run(commit, trial.environment, Skipped.all_but(known, (), files))

    before, after = await bench.together(map(laid_over, (base, head)))
    passing, failing = [], []
    for test, result in after.seen.tests.items():
        was = before.seen.outcome(test)
        if test in known or not was or was.status is not Status.FAILED:
            continue
        if result.status is Status.PASSED:
            passing.append(Claim(Sighting(before, test), Sighting(after, test), is_fix=True))
        elif result.status is Status.FAILED and Cause.MISSING not in (cause_of(was), cause_of(result)):
            failing.append(Claim(Sighting(after, test), None))
    flaky = await flaky_claims(bench, known, passing + failing)
    passed, failed = ([c.fails.test for c in claims if c not in flaky] for claims in (passing, failing))
    return Acceptance(passed, failed, after.seen.failure(failed))
