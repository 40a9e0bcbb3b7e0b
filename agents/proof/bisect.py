"""Finds the commit that turned the gate red."""

from agents.jobs.channel import Progress, silently
from agents.proof.gate import remembered
from agents.proof.observation import Observation, Status
from agents.proof.results import GateRun
from agents.workspace.changes import Commit
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace

MOST_COMMITS = 1024
MOST_RUNS = 30


async def find_culprit(
    workspace: Workspace, recipe: Recipe, red: GateRun, *, progress: Progress = silently
) -> Commit | None:
    """The newest commit at which something that is red now went red. None if that can't be pinned down."""
    history = await workspace.repository.log(red.commit, limit=MOST_COMMITS)
    now = await remembered(workspace, recipe, red.commit)
    if now.green or now.blocked:
        return None
    # Places in the history, counted back from the red commit. `untried` lies between a bad and a good one.
    bad, good, step = 0, None, 1
    untried = list(range(1, len(history)))
    for _ in range(MOST_RUNS):
        if not untried:
            break
        place = untried[min(step, len(untried)) - 1 if good is None else len(untried) // 2]
        step *= 2
        progress(f"bisecting: trying {history[place].sha[:7]}, {place} commits back")
        match _is_as_red(now, await remembered(workspace, recipe, history[place].sha)):
            case True:
                bad, untried = place, [other for other in untried if other > place]
            case False:
                good, untried = place, [other for other in untried if other < place]
            case None:
                untried.remove(place)
    # With a commit between the two that could not be run, either could be to blame.
    return history[bad] if good == bad + 1 else None


def _is_as_red(now: Observation, then: Observation) -> bool | None:
    """Whether all that fails now failed then. None if the gate didn't get far enough to say."""
    failed = now.having(Status.FAILED)
    red_now, red_then = ({part.command for part in seen.red_parts} for seen in (now, then))
    if then.blocked or (failed and not then.tests and red_then - red_now and not then.runners):
        return None
    if any(then.status(test) is not Status.FAILED for test in failed) or red_now - red_then:
        return False
    return True if all(test in then.tests for test in failed) else None
