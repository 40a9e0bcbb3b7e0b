"""A member's turn: what a role can see and do, and the ways in which it can end."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar, assert_never

from pydantic import JsonValue

from agents.budget import Meter, shortfall
from agents.coders.tasks import Request
from agents.engine import live_card
from agents.engine.crew import Crew, Effect
from agents.facts import Facts, Patch
from agents.jobs.channel import OverBudget, Remark
from agents.jobs.job import Giving, result_type
from agents.jobs.repository import Base
from agents.messages.post import Message, say
from agents.messages.runs import Handoff
from agents.proof.results import Proof
from config.accounts import Account
from config.graph import Graph, Member, NodeType, Outcome
from config.problem import Problem
from config.settings import Settings
from storage import cards, evidence, runs, steps, teams
from storage.database import Tx
from storage.runs import Run, WaitsFor

R = TypeVar("R")

SENT_BACK = Outcome.SENT_BACK


@dataclass(frozen=True)
class Done:
    handoff: Handoff | None = None
    outcome: Outcome = Outcome.DONE


@dataclass
class Wait(Exception):
    """The step stays open and holds nothing. Its role is called again from the top when the wait ends."""

    what: WaitsFor
    until: int | None = None


@dataclass
class Drop(Exception):
    """There is nothing to do, so the run ends without blocking."""

    reason: str
    merged_elsewhere: bool = False


class Stuck(Problem):
    """Blocks the card, like any `Problem`, and shows the output behind it."""

    def __init__(self, reason: str, output: str = "", *, needs_gate: bool = False) -> None:
        super().__init__(reason)
        self.output = output
        self.needs_gate = needs_gate


class Overtaken(Exception):
    """The run moved on, say by a cancel, while the step was working."""


def account_of(graph: Graph, member: str | None) -> Account:
    """The lead also delivers, asks for approval and merges. A custom member borrows the nearest account."""
    if member is None:
        return Account.ARCHIVIST
    match graph.nodes[member].type:
        case NodeType.STOCK:
            return Account.__members__.get(Member(member).name, Account.LEAD)
        case NodeType.READER:
            return Account.REVIEWER
        case NodeType.WRITER:
            return Account.FIXER
        case unknown:
            assert_never(unknown)


def remarks_in(tx: Tx, run: int) -> tuple[Remark, ...]:
    records = evidence.of_kind(tx, evidence.run_chain(run), "remark")
    return tuple(Remark(person=record.actor, text=record.payload["text"]) for record in records)


class Turn:
    """What a role learns, records and says is held back, and commits with the end of its turn."""

    def __init__(self, tx: Tx, crew: Crew, run: Run) -> None:
        step = steps.open_in(tx, run.id)
        assert step, "a running run has an open step"
        self.crew = crew
        self.run = run
        self.step = step
        self.node = run.graph.nodes[step.member]
        self.account = account_of(run.graph, step.member)
        self.team = teams.get(tx, run.team)
        self.card = cards.get(tx, run.card)
        self.facts = Facts.of(run)
        self.remarks = remarks_in(tx, run.id)
        self.effects: list[Effect] = []

    @property
    def settings(self) -> Settings:
        """With the team's own model and ladder, if it has any."""
        return self.team.models.over(self.crew.settings)

    @property
    def has_model(self) -> bool:
        return bool(self.settings.model)

    @property
    def has_coder(self) -> bool:
        fixer = self.run.graph.nodes.get(Member.FIXER)
        return bool(self.settings.rungs() or (fixer and fixer.outside))

    @property
    def base(self) -> Base:
        assert self.facts.base, "every graph starts with the lead"
        return self.facts.base

    @property
    def patch(self) -> Patch:
        return self._needed(self.facts.patch, "a patch")

    @property
    def proof(self) -> Proof:
        return self._needed(self.facts.proof, "a verdict")

    @property
    def request(self) -> Request:
        facts, details = self.facts, self.card.details
        advice = (f"{member} advises: {said}" for member, said in facts.advice.items())
        parts = (details.text, facts.spec, *advice, facts.red and f"The gate fails:\n{facts.red.output}")
        text = "\n\n".join(dict.fromkeys(part for part in parts if part))
        return Request(title=self.card.title, text=text, accept=facts.accept, remarks=self.remarks)

    def learn(self, **facts: Any) -> None:
        self.facts = self.facts.but(**facts)

    def record(self, kind: str, payload: object) -> None:
        self.then(lambda tx: self.record_now(tx, kind, payload))

    def record_now(self, tx: Tx, kind: str, payload: object) -> None:
        evidence.for_run(tx, self.run.id, self.account, kind, payload, self.step.id)

    def say(self, message: Message) -> None:
        self.then(lambda tx: say(tx, runs.get(tx, self.run.id), self.account, message))

    def then(self, effect: Effect) -> None:
        self.effects.append(effect)

    def current(self, tx: Tx) -> Run:
        run = runs.get(tx, self.run.id)
        if run.version != self.run.version:
            raise Overtaken
        return run

    def flush(self, tx: Tx) -> Run:
        """Commits what was held back, unless the run has moved on."""
        self.current(tx)
        for effect in self.effects:
            effect(tx)
        return runs.annotate(tx, self.run.id, facts=self.facts)

    async def commit(self, effect: Effect = lambda tx: None) -> None:
        """Commits in mid-turn: an intent, before the outside act that it announces."""
        await self.crew.db.write(lambda tx: (self.flush(tx), effect(tx)))
        self.effects.clear()

    async def job(self, job: Giving[R]) -> R:
        db, pool = self.crew.db, self.crew.pool
        if not job.heavy:
            return await pool.run(self.team, job)
        value = f"{type(job).__name__}{job.model_dump_json()}"
        id = f"{self.step.id}-{hashlib.sha256(value.encode()).hexdigest()[:16]}"
        shape = result_type(type(job))
        result: R
        if stored := await db.write(steps.claim_job, self.step.id, id):
            result = shape.validate_json(stored)
        elif job.spends and await db.read(shortfall, self.team.id, self.card.id) is not None:
            raise OverBudget
        else:
            result = await pool.run(self.team, job, _Line(self, job.spends))
            await db.write(steps.finish_job, id, shape.dump_json(result).decode())
        return result

    def _needed(self, fact: R | None, what: str) -> R:
        if fact is None:
            raise Problem(f"The team's blueprint reaches {self.step.member} without {what}. Mend its routes.")
        return fact


class _Line(Meter):
    def __init__(self, turn: Turn, spends: bool) -> None:
        super().__init__(turn.crew.db, turn.team.id, turn.card.id, turn.run.id)
        self._turn = turn
        self._spends = spends

    async def ended(self) -> None:
        if self._spends:
            await super().ended()

    async def answer(self, topic: str, question: JsonValue) -> JsonValue:
        # The desk imports this module.
        from agents.outside.desk import answer_coder

        return await answer_coder(self._turn.crew, self._turn.step, question)

    async def progress(self, doing: str) -> None:
        await self._db.write(lambda tx: live_card.show_progress(tx, self._turn.current(tx), doing))

    async def steer(self, tell: Callable[[Remark], None]) -> None:
        told = len(self._turn.remarks)
        with self._db.watch("evidence:remark") as watch:
            while True:
                for remark in (await self._db.read(remarks_in, self._turn.run.id))[told:]:
                    tell(remark)
                    told += 1
                await watch.changed()
