"""Jobs that call a model."""

import asyncio
import importlib

from agents.coders.tasks import Assignment, Attempt, Brief, Request, Triage
from agents.jobs.job import Job, Site
from agents.proof.results import Proof
from agents.search.hits import Hit
from agents.workspace.recipe import Recipe


async def _load(site: Site) -> None:
    """The model libraries take seconds to import, and other teams' jobs must go on meanwhile."""
    await asyncio.to_thread(lambda: importlib.import_module("agents.coders.model").preload(site.settings))


class Preload(Job):
    async def run(self, site: Site) -> None:
        await _load(site)


class Embed(Job):
    texts: tuple[str, ...]

    async def run(self, site: Site) -> list[list[float]]:
        await _load(site)
        from agents.coders.model import embed

        return await embed(site.settings, self.texts)


class ModelJob(Job):
    heavy = True


class TriageRequest(ModelJob):
    request: Request
    commit: str

    async def run(self, site: Site) -> Triage:
        await _load(site)
        from agents.coders.triage import triage

        return await triage(site.settings, self.request, site.workspace, self.commit, site.channel)


class Investigate(ModelJob):
    request: Request
    hits: tuple[Hit, ...]
    runbooks: tuple[str, ...]
    recipe: Recipe
    commit: str

    async def run(self, site: Site) -> Brief:
        await _load(site)
        from agents.coders.investigate import investigate

        return await investigate(site.settings, workspace=site.workspace, channel=site.channel, **dict(self))


class Code(ModelJob):
    assignment: Assignment
    recipe: Recipe

    async def run(self, site: Site) -> Attempt:
        await _load(site)
        from agents.coders.builtin import code
        from agents.workspace.repository import Conflict

        try:
            return await code(site.settings, self.assignment, site.workspace, self.recipe, site.channel)
        except Conflict:
            afresh = self.assignment.but(start=self.assignment.base)
            return await code(site.settings, afresh, site.workspace, self.recipe, site.channel)


class WriteAcceptanceTests(ModelJob):
    request: Request
    recipe: Recipe
    base: str

    async def run(self, site: Site) -> dict[str, str]:
        await _load(site)
        from agents.coders.acceptance import write_acceptance_tests

        return await write_acceptance_tests(
            site.settings, workspace=site.workspace, channel=site.channel, **dict(self)
        )


class Review(ModelJob):
    title: str
    description: str
    diff: str
    proof: Proof

    async def run(self, site: Site) -> str:
        await _load(site)
        from agents.coders.review import review

        return await review(site.settings, channel=site.channel, **dict(self))
