"""Sends a picture of the team's graph. The worker draws it."""

import asyncio
import base64

from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.jobs.job import Job, Site
from agents.messages.blueprints import Picture
from agents.messages.post import post
from config.graph import Graph
from storage.teams import Team


class Draw(Job):
    graph: Graph

    async def run(self, site: Site) -> str:
        return await asyncio.to_thread(self._drawn)

    def _drawn(self) -> str:
        from agents.blueprints.drawing import png_of

        return base64.b64encode(png_of(self.graph)).decode()


class SendPicture(Errand):
    retries = 1

    graph: Graph

    async def run(self, crew: Crew, team: Team) -> Effect:
        drawn = await crew.pool.run(team, Draw(graph=self.graph))
        return lambda tx: post(
            tx, self.reply_to, Picture(name=f"{team.name}.png", mime="image/png", text=drawn)
        )
