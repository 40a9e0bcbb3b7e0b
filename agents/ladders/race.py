"""A rung of several attempts at once, in trees of their own. The first to pass ends the others."""

import asyncio
from dataclasses import dataclass, field

from agents.coders.tasks import Assignment
from agents.engine.turn import Turn
from agents.ladders import attempts
from agents.ladders.climb import Candidate, Rung
from agents.proof.results import Verdict
from config.problem import Transient


@dataclass
class Race:
    turn: Turn
    coder: str
    rung: Rung
    finished: list[Candidate] = field(default_factory=list)
    cut_short: bool = False
    _trees: dict[str, int] = field(default_factory=dict)

    async def run(self, assignments: list[Assignment]) -> Candidate | None:
        """The winner. Without one, a candidate that only a person can judge, if there is such."""
        climb = self.turn.facts.climb
        self._trees = {candidate.tree: candidate.number for candidate in climb.failed}
        numbered = enumerate(assignments, climb.attempts + 1)
        running = {asyncio.create_task(self._enter(n, work)): n for n, work in numbered}
        hiccup = None
        try:
            for next_done in asyncio.as_completed(running):
                try:
                    candidate = await next_done
                except Transient as trouble:
                    # The others go on, and their finished jobs are remembered for the retry.
                    hiccup = trouble
                    continue
                if candidate and candidate.score and candidate.score.verdict.good:
                    return candidate
        finally:
            for task, number in running.items():
                if task.cancel():
                    attempts.record(self.turn, self.coder, number, self.rung, "cancelled")
            await asyncio.gather(*running, return_exceptions=True)
        if hiccup:
            raise hiccup
        return next((c for c in self.finished if not c.score or c.score.verdict is Verdict.SUSPECT), None)

    async def _enter(self, number: int, work: Assignment) -> Candidate | None:
        turn = self.turn
        made = await attempts.attempt(turn, self.coder, number, work)
        self.cut_short |= made.stopped == "budget"
        candidate = await attempts.candidate_of(turn, made, number, self.rung)
        tests = {}
        if candidate is None:
            result = "no diff"
        elif (first := self._trees.setdefault(candidate.tree, number)) != number:
            result, candidate = f"the same as attempt {first}", None
        else:
            score = await attempts.score(turn, candidate.commit)
            self.finished.append(candidate := candidate.but(score=score))
            result = score.verdict if score else "untested: it changes set-up"
            tests = score.model_dump(include={"passes", "fails", "whole_gate"}) if score else {}
        attempts.record_finished(turn, self.coder, number, self.rung, work, made, result, **tests)
        return candidate
