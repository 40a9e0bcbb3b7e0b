"""A role's answer to a person's question, from the code and the record."""

from agents.budget import Meter
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.facts import Facts
from agents.jobs.channel import Remark
from agents.jobs.models import AnswerQuestion
from agents.jobs.repository import FetchBase
from agents.messages.post import post
from agents.messages.teams import Answered
from agents.record.runbook import account_of_run
from config.problem import Problem
from storage import evidence, runs
from storage.database import Tx
from storage.teams import Team

_TELLING = ("attempt", "escalation", "verdict", "vote")
_LONGEST_RECORD = 20_000


class AskRole(Errand):
    """The role that is asked is the one that `reply_to` names."""

    retries = 2

    question: Remark
    about: int | None

    async def run(self, crew: Crew, team: Team) -> Effect:
        run = await crew.db.read(runs.get, self.about) if self.about else None
        account = await crew.db.read(account_of_run, run) if run else ""
        if not team.models.over(crew.settings).model:
            if not account:
                raise Problem("With no model I can only quote a card's record. Ask in its thread.")
            return lambda tx: post(tx, self.reply_to, Answered(text=account, by_model=False), run=run)
        facts = Facts.of(run) if run else Facts()
        base = facts.base or await crew.pool.run(team, FetchBase(branch=team.base, build=team.settings.build))
        job = AnswerQuestion(
            role=self.reply_to.account,
            question=self.question,
            record=f"{account}\n{await crew.db.read(self._records)}"[:_LONGEST_RECORD],
            recipe=base.recipe,
            commit=facts.patch.commit if facts.patch else base.commit,
        )
        text = await crew.pool.run(team, job, Meter(crew.db, team.id, run.card if run else "", self.about))

        def answer(tx: Tx) -> None:
            if run:
                claim = {"about": "answer", "question": self.question, "text": text}
                evidence.for_run(tx, run.id, self.reply_to.account, "claim", claim)
            post(tx, self.reply_to, Answered(text=text, by_model=True), run=run)

        return answer

    def _records(self, tx: Tx) -> str:
        chain = evidence.whole(tx, evidence.run_chain(self.about)) if self.about else ()
        return "\n".join(f"{r.actor}, {r.kind}: {str(r.payload)[:2000]}" for r in chain if r.kind in _TELLING)
