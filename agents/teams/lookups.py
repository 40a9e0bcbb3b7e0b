"""Answers to people's searches, in a team's code and in its runbooks."""

from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.jobs.repository import FetchBase
from agents.jobs.search import Locate
from agents.messages.post import post
from agents.messages.teams import Found, Recalled
from agents.record.recall import fixed_paths, recall
from storage.teams import Team


class LookUpCode(Errand):
    retries = 1

    text: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        base = await crew.pool.run(team, FetchBase(branch=team.base, build=team.settings.build))
        earlier = fixed_paths(await recall(crew, team, self.text))
        hits = await crew.pool.run(team, Locate(commit=base.commit, text=self.text, earlier_fixes=earlier))
        return lambda tx: post(tx, self.reply_to, Found(hits=hits))


class LookUpRunbooks(Errand):
    retries = 1

    text: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        found = await recall(crew, team, self.text)
        return lambda tx: post(tx, self.reply_to, Recalled(runbooks=found))
