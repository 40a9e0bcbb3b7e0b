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
from config.settings import Settings

_loaded: set[str] = set()


class UsesModel(Job):
    def model_in(self, settings: Settings) -> ModelSettings:
        return settings

    async def prepare(self, site: Site) -> None:
        """The model libraries take seconds to import, and other teams' jobs must go on meanwhile."""
        settings = self.model_in(site.settings)
        if settings.model not in _loaded:
            model = await asyncio.to_thread(importlib.import_module, "agents.coders.model")
            await model.preload(settings)
            _loaded.add(settings.model)


class Preload(UsesModel):
    async def run(self, site: Site) -> None:
        pass


class Embed(UsesModel):
    texts: tuple[str, ...]

    async def run(self, site: Site) -> list[list[float]]:
        from agents.coders.model import embed

        return await embed(site.settings, self.texts, site.channel.spent)


class ModelJob(UsesModel):
    heavy = True
    remote = True
    spends = True


class TriageRequest(ModelJob):
    request: Request
    commit: str

    async def run(self, site: Site) -> Triage:
        from agents.coders.triage import triage

        return await triage(site.settings, self.request, site.workspace, self.commit, site.channel)


class Investigate(ModelJob):
    request: Request
    hits: tuple[Hit, ...]
    runbooks: tuple[str, ...]
    recipe: Recipe
    commit: str

    async def run(self, site: Site) -> Brief:
        from agents.coders.investigate import investigate

        return await investigate(site.settings, workspace=site.workspace, channel=site.channel, **dict(self))


class Code(ModelJob):
    coder: str
    # Tells two attempts at the same assignment apart.
    number: int
    assignment: Assignment
    recipe: Recipe

    def model_in(self, settings: Settings) -> ModelSettings:
        coder = settings.coder(self.coder)
        # An ACP agent brings its own client for the model.
        return ModelSettings() if coder.acp else settings.model_of(coder)

    async def run(self, site: Site) -> Attempt:
        from agents.coders.attempt import attempt

        return await attempt(
            site.settings, self.coder, self.assignment, site.workspace, self.recipe, site.channel
        )


class AnswerQuestion(ModelJob):
    role: str
    question: Remark
    record: str
    recipe: Recipe
    commit: str

    async def run(self, site: Site) -> str:
        from agents.coders.answer import answer

        return await answer(site.settings, workspace=site.workspace, channel=site.channel, **dict(self))


class WriteAcceptanceTests(ModelJob):
    request: Request
    recipe: Recipe
    base: str

    async def run(self, site: Site) -> dict[str, str]:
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
        from agents.coders.review import review

        return await review(site.settings, channel=site.channel, **dict(self))
