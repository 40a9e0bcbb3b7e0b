"""The model calls that a blueprint adds: custom members, and sentences on routes."""

from agents.coders.tasks import Assignment, Attempt, Request
from agents.jobs.job import Site
from agents.jobs.models import ModelJob, Preload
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
        await Preload().run(site)
        from agents.coders.custom import read

        return await read(self, site)


class WriteFor(ModelJob):
    member: str
    instructions: str
    assignment: Assignment
    so_far: str
    recipe: Recipe

    async def run(self, site: Site) -> Attempt:
        await Preload().run(site)
        from agents.coders.custom import write

        return await write(self, site)


class Judge(ModelJob):
    sentence: str
    request: Request
    diff: str
    verdict: str

    async def run(self, site: Site) -> Opinion | None:
        await Preload().run(site)
        from agents.coders.custom import judge

        return await judge(self, site)
