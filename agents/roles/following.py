"""How the lead sees a pull request through: what has happened to it, and where that sends the run."""

from agents.engine.turn import Done, Drop, Stuck, Turn
from agents.facts import Method
from agents.forge.github.api import Api, api_for
from agents.forge.github.checks import Check, CheckState, failure_report
from agents.github.sighting import Sighting, failures, sight
from agents.jobs.github import PersonsTip
from agents.messages.runs import SentBack
from agents.roles.patches import CHANGED, adopt, branch_of, refresh_base, send_back
from storage import evidence, runs

MOST_RETURNS = 3


def api_of(turn: Turn) -> Api:
    return api_for(turn.crew.settings.github, turn.team.source)


async def look(turn: Turn) -> Sighting | None:
    """None for a run with no pull request."""
    if turn.facts.pull is None:
        return None
    seen = await sight(api_of(turn), turn.facts.pull.number)
    turn.learn(pull=turn.facts.pull.but(seen=seen.digest))
    return seen


async def detour(turn: Turn, seen: Sighting) -> Done | None:
    """For a pull request that isn't merged. None if the run can go on."""
    pull = seen.pull
    if not pull.open:
        raise Drop(f"Pull request #{pull.number} was closed on GitHub.")
    if pull.base.ref != turn.base.branch:
        raise Stuck(
            f"Pull request #{pull.number} now goes into {pull.base.ref}, but it was tested for "
            f"{turn.base.branch}. Change its base back on GitHub."
        )
    if pull.head.sha not in (turn.patch.commit, turn.proof.head):
        if tip := await turn.job(PersonsTip(branch=pull.head.ref, ours=turn.proof.head)):
            return await keep_persons_commits(turn, tip)
    elif back := await _red_checks(turn, seen):
        return back
    assert turn.facts.pull
    if asked := [request for request in seen.requests if request.id not in turn.facts.pull.answered]:
        turn.record("changes_requested", {"requests": asked})
        turn.learn(pull=turn.facts.pull.but(answered=tuple(request.id for request in seen.requests)))
        reason = f"{', '.join(request.person for request in asked)} requested changes on GitHub."
        return _return(turn, reason, "\n\n".join(request.text for request in asked))
    return None


async def keep_persons_commits(turn: Turn, tip: str) -> Done:
    if turn.patch.method is Method.PERSON and turn.patch.summary != branch_of(turn):
        raise Stuck(f"Someone pushed to the pull request's branch. Push that to {turn.patch.summary} too.")
    await refresh_base(turn)
    await adopt(turn, tip, turn.patch.method, turn.patch.summary)
    _start_counting_again(turn)
    return Done(
        SentBack(reason="A person's commits are on the branch now, so it is verified again."), CHANGED
    )


async def _red_checks(turn: Turn, seen: Sighting) -> Done | None:
    api = api_of(turn)
    failed = await failures(api, seen.checks, turn.proof.base, turn.card.details.checks)
    await _record_ci(turn, seen, failed)
    if not failed:
        return None
    reason = f"Checks failed on pull request #{seen.pull.number}: {', '.join(c.name for c in failed[:10])}."
    return _return(turn, reason, await failure_report(api, failed))


async def _record_ci(turn: Turn, seen: Sighting, failed: list[Check]) -> None:
    checks = seen.checks
    open_still = checks.that_are(CheckState.PENDING) or checks.that_are(CheckState.STOPPED)
    state = "red" if failed else "pending" if open_still else "green" if checks.all else "none"
    report = {"commit": checks.commit, "state": state, **{s.value: checks.names(s)[:100] for s in CheckState}}
    last = await turn.crew.db.read(evidence.last, evidence.run_chain(turn.run.id), "ci")
    before = (last.payload["commit"], last.payload["state"]) if last else (checks.commit, "none")
    if before != (checks.commit, state):
        turn.record("ci", report)


def _return(turn: Turn, reason: str, output: str) -> Done:
    proposal = turn.facts.pull
    assert proposal
    if proposal.returns >= MOST_RETURNS:
        turn.learn(failure=f"{reason}\n\n{output}")
        raise Stuck(f"{reason} It has gone back to the fixer {MOST_RETURNS} times already.", output)
    # Only the coder can answer this, and it gets a full set of attempts.
    turn.learn(pull=proposal.but(returns=proposal.returns + 1), tried=(Method.AUTOFIX, Method.REVERT))
    _start_counting_again(turn)
    return send_back(turn, reason, output)


def _start_counting_again(turn: Turn) -> None:
    turn.then(lambda tx: runs.annotate(tx, turn.run.id, turns={}))
