"""The manager's requests to its model. They belong to no team."""

from agents.jobs.job import Job, Site
from agents.jobs.models import Preload
from agents.manager.situation import Situation
from agents.manager.tool import Tool
from storage.talks import Turn


class Think(Job):
    # Not heavy: a person is waiting, and must not wait behind gates and coders.
    spends = True

    situation: Situation
    text: str
    turns: tuple[Turn, ...]
    tools: tuple[Tool, ...]

    async def run(self, site: Site) -> Turn:
        # Two threads that import the model library through different modules trip over each other.
        await Preload().run(site)
        from agents.manager.thinking import think

        return await think(site.settings, site.channel, **dict(self))
