"""Finds the commit that turned the gate red."""

from collections.abc import Awaitable, Callable, Sequence

from agents.jobs.channel import Progress, silently
from agents.proof.gate import remembered
from agents.proof.observation import Observation, Status
from agents.proof.observe import Skipped, observe
from agents.proof.results import GateRun
from agents.workspace.changes import Commit
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace

MOST_COMMITS = 1024
MOST_RUNS = 30
SLOW_GATE = 20.0
"""From so many seconds on, the search runs only the tests that fail."""


async def find_culprit(
    workspace: Workspace, recipe: Recipe, red: GateRun, *, progress: Progress = silently
) -> Commit | None:
    """The newest commit at which something that is red now went red. None if that can't be pinned down."""
    history = await workspace.repository.log(red.commit, limit=MOST_COMMITS)
    now = await remembered(workspace, recipe, red.commit)
    if now.green or now.blocked:
        return None

    async def by_whole_gate(commit: str) -> bool | None:
        return _is_as_red(now, await remembered(workspace, recipe, commit))

    async def by_failing_tests(commit: str) -> bool | None:
        skipped = Skipped.all_but(now.tests, now.having(Status.FAILED))
        return _is_as_red(now, await observe(workspace, recipe, commit, skipped=skipped))

    # A test may fail only in company, so the short way counts only where the whole gate agrees at both ends.
    if now.seconds >= SLOW_GATE and now.having(Status.FAILED) and await by_failing_tests(red.commit):
        bad = await _oldest_bad(history, by_failing_tests, progress)
        if bad is not None:
            progress(f"bisecting: running the whole gate before {history[bad].sha[:7]}")
            if await by_whole_gate(history[bad + 1].sha) is False:
                return history[bad]
    bad = await _oldest_bad(history, by_whole_gate, progress)
    return None if bad is None else history[bad]


async def _oldest_bad(
    history: Sequence[Commit], is_bad: Callable[[str], Awaitable[bool | None]], progress: Progress
) -> int | None:
    # Places in the history, counted back from the red commit. `untried` lies between a bad and a good one.
    bad, good, step = 0, None, 1
    untried = list(range(1, len(history)))
    for _ in range(MOST_RUNS):
        if not untried:
            break
        place = untried[min(step, len(untried)) - 1 if good is None else len(untried) // 2]
        step *= 2
        progress(f"bisecting: trying {history[place].sha[:7]}, {place} back")
        match await is_bad(history[place].sha):
            case True:
                bad, untried = place, [other for other in untried if other > place]
            case False:
                good, untried = place, [other for other in untried if other < place]
            case None:
                untried.remove(place)
    # With a commit between the two that could not be run, either could be to blame.
    return bad if good == bad + 1 else None


def _is_as_red(now: Observation, then: Observation) -> bool | None:
    """Whether all that fails now failed then. None if the gate didn't get far enough to say."""
    failed = now.having(Status.FAILED)
    red_now, red_then = ({part.command for part in seen.red_parts} for seen in (now, then))
    if then.blocked or (failed and not then.tests and red_then - red_now and not then.runners):
        return None
    if any(then.status(test) is not Status.FAILED for test in failed) or red_now - red_then:
        return False
    return True if all(test in then.tests for test in failed) else None
