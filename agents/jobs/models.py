"""Jobs that call a model."""

import asyncio
import importlib

from agents.coders.tasks import Assignment, Attempt, Brief, Request, Triage
from agents.jobs.channel import Remark
from agents.jobs.job import Job, Site
from agents.proof.results import Proof
from agents.search.hits import Hit
from agents.workspace.recipe import Recipe
from config.model import ModelSettings


async def _load(settings: ModelSettings) -> None:
    """The model libraries take seconds to import, and other teams' jobs must go on meanwhile."""
    await asyncio.to_thread(lambda: importlib.import_module("agents.coders.model").preload(settings))


class Preload(Job):
    remote = True

    async def run(self, site: Site) -> None:
        await _load(site.settings)


class Embed(Job):
    texts: tuple[str, ...]

    async def run(self, site: Site) -> list[list[float]]:
        await _load(site.settings)
        from agents.coders.model import embed

        return await embed(site.settings, self.texts)


class ModelJob(Job):
    heavy = True
    remote = True
    spends = True


class TriageRequest(ModelJob):
    request: Request
    commit: str

    async def run(self, site: Site) -> Triage:
        await _load(site.settings)
        from agents.coders.triage import triage

        return await triage(site.settings, self.request, site.workspace, self.commit, site.channel)


class Investigate(ModelJob):
    request: Request
    hits: tuple[Hit, ...]
    runbooks: tuple[str, ...]
    recipe: Recipe
    commit: str

    async def run(self, site: Site) -> Brief:
        await _load(site.settings)
        from agents.coders.investigate import investigate

        return await investigate(site.settings, workspace=site.workspace, channel=site.channel, **dict(self))


class Code(ModelJob):
    coder: str
    # Tells two attempts at the same assignment apart.
    number: int
    assignment: Assignment
    recipe: Recipe

    async def run(self, site: Site) -> Attempt:
        coder = site.settings.coder(self.coder)
        # An ACP agent brings its own client for the model.
        await _load(ModelSettings() if coder.acp else site.settings.model_of(coder))
        from agents.coders.attempt import attempt
        from agents.workspace.repository import Conflict

        async def go(assignment: Assignment) -> Attempt:
            return await attempt(
                site.settings, self.coder, assignment, site.workspace, self.recipe, site.channel
            )

        try:
            return await go(self.assignment)
        except Conflict:
            return await go(self.assignment.but(start=self.assignment.base))


class AnswerQuestion(ModelJob):
    role: str
    question: Remark
    record: str
    recipe: Recipe
    commit: str

    async def run(self, site: Site) -> str:
        await _load(site.settings)
        from agents.coders.answer import answer

        return await answer(site.settings, workspace=site.workspace, channel=site.channel, **dict(self))


class WriteAcceptanceTests(ModelJob):
    request: Request
    recipe: Recipe
    base: str

    async def run(self, site: Site) -> dict[str, str]:
        await _load(site.settings)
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
        await _load(site.settings)
        from agents.coders.review import review

        return await review(site.settings, channel=site.channel, **dict(self))
