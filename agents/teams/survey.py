"""Runs a team's gate on its base branch, and says what it found."""

import asyncio

from agents import board
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.facts import Facts
from agents.jobs.gates import RunGate
from agents.jobs.models import Preload
from agents.jobs.repository import Base, FetchBase
from agents.jobs.search import Index
from agents.messages.post import post
from agents.messages.teams import GateQuestion, StillTrying, Surveyed
from agents.proof.results import GateRun
from agents.workspace.recipe import Recipe
from config.graph import Member
from config.problem import Problem
from config.value import Value
from storage import cards, evidence, runs, teams
from storage.database import Tx
from storage.teams import Team

SILENT_SECONDS = 20


class Findings(Value):
    base: Base
    gate: GateRun


class WarmUp(Errand):
    """This only makes the first request quicker. Whatever is wrong is reported then."""

    commit: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        warming = (crew.pool.run(team, job) for job in (Preload(), Index(commit=self.commit)))
        await asyncio.gather(*warming, return_exceptions=True)
        return lambda tx: None


class Survey(Errand):
    person: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        base = await crew.pool.run(team, FetchBase(branch=team.base, build=team.settings.build))
        await crew.db.write(WarmUp(reply_to=self.reply_to, commit=base.commit).send, team)
        telling = asyncio.create_task(self._tell_if_slow(crew, team, base.recipe))
        try:
            gate = await crew.pool.run(team, RunGate(recipe=base.recipe, commit=base.commit, fresh=True))
        finally:
            telling.cancel()
        fixer = team.graph.nodes.get(Member.FIXER)
        has_coder = bool((fixer and fixer.outside) or team.models.over(crew.settings).rungs())
        return lambda tx: self._report(tx, team, Findings(base=base, gate=gate), has_coder)

    async def _tell_if_slow(self, crew: Crew, team: Team, recipe: Recipe) -> None:
        """A first set-up can take minutes, and a silent room looks broken."""
        await asyncio.sleep(SILENT_SECONDS)
        slow = StillTrying(team=team.name, setup=recipe.setup, gate=recipe.gate)
        await crew.db.write(post, self.reply_to, slow)

    def fail(self, tx: Tx, team: Team, problem: Problem) -> None:
        self._ask(tx, team, team.settings.gate, str(problem), "")

    def _report(self, tx: Tx, team: Team, findings: Findings, has_model: bool) -> None:
        recipe, gate = findings.base.recipe, findings.gate
        teams.update(tx, team.id, survey=findings)
        evidence.for_team(tx, team.id, self.reply_to.account, "gate", {"command": recipe.gate, **dict(gate)})
        if gate.state == "blocked":
            self._ask(tx, team, recipe.gate, gate.reason, gate.output)
            return
        surveyed = Surveyed(
            team=team.name,
            branch=findings.base.branch,
            gate=recipe.gate,
            detected_from=recipe.detected.get("gate", ""),
            result=gate,
            has_model=has_model,
            on_github=team.on_github,
        )
        post(tx, self.reply_to, surveyed)
        for card in () if teams.get(tx, team.id).paused else reversed(cards.blocked(tx, team.id)):
            if not card.queued and (run := runs.last(tx, card.id)) and Facts.of(run).needs_gate:
                board.retry(tx, card, self.person)

    def _ask(self, tx: Tx, team: Team, gate: str, reason: str, output: str) -> None:
        question = GateQuestion(
            people=(self.person,), team=team.name, gate=gate, reason=reason, output=output
        )
        post(tx, self.reply_to, question)
