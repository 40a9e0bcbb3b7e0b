"""The search on one tier. Each rung fires only when the cheaper ones have failed their tests."""

from typing import Any, assert_never

from agents.coders.tasks import Assignment
from agents.engine.turn import Turn
from agents.jobs.channel import OverBudget
from agents.ladders import attempts
from agents.ladders.climb import Candidate, Rung, rungs
from agents.ladders.race import Race

_FUSIONS = 2


async def search(turn: Turn, coder: str) -> Candidate | str:
    """A candidate for the verifier, or why this tier can't make one."""
    ladder = rungs(turn.run.policy.candidates, turn.run.policy.depth)
    while (stage := turn.facts.climb.stage) < len(ladder):
        rung = ladder[stage]
        found = await (_greedy(turn, coder) if rung is Rung.GREEDY else _widen(turn, coder, rung))
        note(turn, stage=stage + 1)
        if found:
            return found
        await turn.commit()
    return "no candidate passed"


def note(turn: Turn, **changes: Any) -> None:
    turn.learn(climb=turn.facts.climb.but(**changes))


async def _greedy(turn: Turn, coder: str) -> Candidate | str | None:
    """One attempt, whose test is the verifier itself. On a higher tier it goes on from the best so far."""
    climb = turn.facts.climb
    number = climb.attempts + 1
    if climb.unfinished:
        work = attempts.resumed(attempts.assignment(turn), climb.unfinished)
    else:
        work = _refining(turn, climb.ranked[0]) if climb.failed else attempts.assignment(turn)
    made = await attempts.attempt(turn, coder, number, work)
    candidate = await attempts.candidate_of(turn, made, number, Rung.GREEDY)
    same = next((c.number for c in climb.failed if candidate and c.tree == candidate.tree), None)
    result = "no diff" if candidate is None else f"the same as attempt {same}" if same else "to the verifier"
    cut_short = made.stopped == "budget"
    attempts.record_finished(
        turn, coder, number, Rung.GREEDY, work, made, "unfinished" if cut_short else result
    )
    note(turn, attempts=number, unfinished=(made.commit or "") if cut_short else "")
    if cut_short:
        await turn.commit()
        raise OverBudget
    if candidate is None:
        return why_stopped(made.stopped) or f"it changed nothing, and says: {made.summary}"
    return None if same else candidate


def why_stopped(stopped: str) -> str:
    if stopped in ("steps", "time", "tokens"):
        return f"it ran out of {stopped} (model_limits.{stopped} allows more)"
    return "it was repeating itself" if stopped == "repeating" else ""


async def _widen(turn: Turn, coder: str, rung: Rung) -> Candidate | None:
    climb = turn.facts.climb
    refined = climb.to_refine() if rung is Rung.TREE else []
    assignments = _assignments(turn, rung, refined)
    race = Race(turn, coder, rung)
    found = await race.run(assignments)
    done = [] if race.cut_short else refined
    failed = [c.but(refined=True) if c in done else c for c in climb.failed]
    failed += [c for c in race.finished if c.fails]
    note(turn, attempts=climb.attempts + len(assignments), failed=tuple(failed))
    if race.cut_short and not found:
        await turn.commit()
        raise OverBudget
    return found


def _assignments(turn: Turn, rung: Rung, refined: list[Candidate]) -> list[Assignment]:
    climb = turn.facts.climb
    best = climb.ranked[0]
    match rung:
        case Rung.GREEDY | Rung.BEST_OF:
            # A near miss is usually one look at its failure away, so one of them goes on from it.
            afresh = f"Another attempt, which is not in these files, failed:\n{_failure(best)}"
            others = range(1, turn.run.policy.candidates)
            return [_refining(turn, best), *(attempts.assignment(turn, "", afresh, n) for n in others)]
        case Rung.TREE:
            return [_refining(turn, candidate) for candidate in refined]
        case Rung.FUSION:
            parts = climb.to_fuse()
            return [attempts.assignment(turn, variant=n, fuse=parts) for n in range(_FUSIONS if parts else 0)]
        case unknown:
            assert_never(unknown)


def _refining(turn: Turn, candidate: Candidate) -> Assignment:
    return attempts.assignment(turn, candidate.commit, _failure(candidate))


def _failure(candidate: Candidate) -> str:
    return candidate.score.failure if candidate.score else ""
