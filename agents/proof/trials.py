"""The trees that a proof runs: the base, the head, and mixtures of the two."""

import asyncio
from collections.abc import Awaitable, Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from agents.jobs.channel import Progress
from agents.proof.observation import Observation
from agents.proof.observe import NOTHING, Skipped, observe
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace

T = TypeVar("T")

PATIENCE = 5
LEAST_PATIENCE = 60
"""A mixture may hang, as a new test does on the fault it shows. It gets 5 times the gate's time, and 60 s."""


@dataclass(frozen=True, eq=False)
class Trial:
    commit: str
    environment: str
    seen: Observation


@dataclass(frozen=True)
class Bench:
    workspace: Workspace
    recipe: Recipe
    gate_seconds: float
    progress: Progress

    async def mix(self, onto: str, files: Mapping[str, bytes | None]) -> str:
        return (
            await self.workspace.repository.amend(onto, files, "A trial of the verifier") if files else onto
        )

    async def run(self, commit: str, environment: str, skipped: Skipped = NOTHING) -> Trial:
        timeout = min(self.recipe.timeout, LEAST_PATIENCE + round(PATIENCE * self.gate_seconds))
        seen = await observe(
            self.workspace, self.recipe, commit, environment_of=environment, skipped=skipped, timeout=timeout
        )
        return Trial(commit, environment, seen)

    async def rerun(self, trial: Trial, known: Collection[str], tests: Collection[str] | None) -> Observation:
        """Of these tests only, where the runner can select; with None, of the whole gate."""
        skipped = NOTHING if tests is None else Skipped.all_but({*known, *trial.seen.tests}, tests)
        return (await self.run(trial.commit, trial.environment, skipped)).seen

    async def together(self, runs: Iterable[Awaitable[T]]) -> list[T]:
        """At once only in the sandbox, where each tree has its own ports and temporary files."""
        turn = asyncio.Semaphore(2 if self.workspace.sandboxed else 1)

        async def in_turn(run: Awaitable[T]) -> T:
            async with turn:
                return await run

        tasks = [asyncio.ensure_future(in_turn(run)) for run in runs]
        try:
            return await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
