"""The manager's requests to its model. They belong to no team."""

from agents.jobs.job import Site
from agents.jobs.models import UsesModel
from agents.manager.situation import Situation
from agents.offer import Offer
from storage.talks import Turn


class Think(UsesModel):
    # Not heavy: a person is waiting, and must not wait behind gates and coders.
    spends = True

    situation: Situation
    text: str
    turns: tuple[Turn, ...]
    tools: tuple[Offer, ...]

    async def run(self, site: Site) -> Turn:
        from agents.manager.thinking import think

        return await think(site.settings, site.channel, **dict(self))
