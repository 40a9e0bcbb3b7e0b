"""The cheap tests, which can rule a candidate out before the whole gate is run on it."""

from collections.abc import Collection, Mapping

from agents.jobs.channel import Progress
from agents.proof.acceptance import Acceptance, try_acceptance
from agents.proof.gate import remembered
from agents.proof.observation import Status
from agents.proof.results import MOST_LISTED, Score, Verdict
from agents.proof.trials import Bench, Trial
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace


async def screen(
    workspace: Workspace,
    recipe: Recipe,
    base: str,
    head: str,
    *,
    telling: Collection[str],
    must_pass: Collection[str],
    acceptance: Mapping[str, str],
    progress: Progress,
) -> Score:
    """Runs the acceptance tests, and the `telling` ones that earlier candidates failed.

    One of those counts against the change if it passes on the base or is in `must_pass`. A good score
    proves nothing: it only earns the whole gate.
    """
    on_base = Trial(base, base, await remembered(workspace, recipe, base, progress=progress))
    bench, on_head = Bench(workspace, recipe, on_base.seen.seconds, progress), Trial(head, base, on_base.seen)
    wanted = [test for test in telling if on_base.seen.status(test) is Status.PASSED or test in must_pass]
    progress("running the tests that decide quickest")
    own = await try_acceptance(bench, on_base, on_head, acceptance) if acceptance else Acceptance()
    passes, fails, output = own.passed, own.failed, own.output
    if wanted:
        seen = await bench.rerun(on_head, on_base.seen.tests, wanted)
        failed = [test for test in wanted if seen.status(test) is Status.FAILED]
        passes = [*passes, *(test for test in wanted if seen.status(test) is Status.PASSED)]
        fails, output = [*fails, *failed], f"{seen.failure(failed) if failed else ''}\n{output}".strip()
    return Score(
        verdict=Verdict.FAILED if fails else Verdict.PASSED,
        passes=tuple(passes[:MOST_LISTED]),
        fails=tuple(fails[:MOST_LISTED]),
        only_acceptance_failed=bool(fails) and fails == own.failed,
        failure=f"These tests fail with the change: {', '.join(fails[:10])}.\n\n{output}" if fails else "",
        whole_gate=False,
    )
