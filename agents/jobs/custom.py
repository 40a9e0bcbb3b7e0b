"""The jobs that a blueprint adds: custom members, and the conditions of routes."""

import asyncio

from agents.coders.tasks import Assignment, Attempt, Request
from agents.jobs.job import Job, Site
from agents.jobs.models import ModelJob
from agents.workspace.recipe import Recipe
from config.value import Value


class Opinion(Value):
    yes: bool
    why: str


class ReadFor(ModelJob):
    member: str
    instructions: str
    request: Request
    recipe: Recipe
    base: str
    commit: str
    diff: str

    async def run(self, site: Site) -> Opinion | None:
        from agents.coders.custom import read

        return await read(self, site)


class WriteFor(ModelJob):
    member: str
    instructions: str
    assignment: Assignment
    so_far: str
    recipe: Recipe

    async def run(self, site: Site) -> Attempt:
        from agents.coders.custom import write

        return await write(self, site)


class Judge(ModelJob):
    sentence: str
    request: Request
    diff: str
    verdict: str

    async def run(self, site: Site) -> Opinion | None:
        from agents.coders.custom import judge

        return await judge(self, site)


class PathsFit(Job):
    """Reads every changed path, of which a run's facts list only the first. A moved file has two."""

    base: str
    commit: str
    some: tuple[str, ...]
    every: tuple[str, ...]

    async def run(self, site: Site) -> bool:
        repository = site.workspace.repository
        fork = await repository.merge_base(self.base, self.commit) or self.base
        paths = [change.path for change in await repository.changes(fork, self.commit)]
        return bool(paths) and await asyncio.to_thread(self._fit, paths)

    def _fit(self, paths: list[str]) -> bool:
        from pathspec import GitIgnoreSpec

        some, every = (GitIgnoreSpec.from_lines(patterns).match_file for patterns in (self.some, self.every))
        return (not self.some or any(map(some, paths))) and (not self.every or all(map(every, paths)))
