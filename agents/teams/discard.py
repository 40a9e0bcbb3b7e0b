"""Deletes the branch of a card that wasn't merged, once someone has approved that."""

from agents.approval import requests
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.forge.remote import OUR_PREFIX
from agents.jobs.delivery import Tip, Withdraw
from agents.messages.github import DiscardRequest
from agents.messages.post import Address, post
from agents.messages.rooms import Notice
from config.problem import Problem
from storage import cards, evidence, runs, teams
from storage.approvals import Action, Approval
from storage.cards import Card, Lane
from storage.database import Tx
from storage.teams import Team


def require_idle(tx: Tx, card: Card) -> None:
    if card.lane not in (Lane.CANCELLED, Lane.DONE) or not runs.latest(tx, card.id).ended_at:
        raise Problem(f"{card.id} may still need its branch. First !cancel {card.id}.")


def begin(tx: Tx, approval: Approval, person: str, reply_to: Address) -> None:
    require_idle(tx, cards.get(tx, approval.target))
    errand = Discard(reply_to=reply_to, card=approval.target, commit=approval.sha, person=person)
    errand.send(tx, teams.get(tx, approval.team))


class AskToDiscard(Errand):
    retries = 2

    card: str
    person: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        branch = OUR_PREFIX + self.card
        tip = await crew.pool.run(team, Tip(branch=branch))
        if tip is None:
            raise Problem(f"There is no branch {branch}, so there is nothing to delete.")
        request = DiscardRequest(card=self.card, branch=branch, commit=tip)
        return lambda tx: requests.ask(
            tx,
            team,
            None,
            self.reply_to,
            request,
            action=Action.DISCARD,
            requester=self.person,
            target=self.card,
            sha=tip,
        )


class Discard(Errand):
    card: str
    commit: str
    person: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        branch = OUR_PREFIX + self.card
        if not await crew.pool.run(team, Withdraw(branch=branch, commit=self.commit)):
            raise Problem(f"{branch} has a new commit or is checked out, so it stays. Send !discard again.")

        def report(tx: Tx) -> None:
            evidence.for_team(
                tx, team.id, self.person, "branch_deleted", {"branch": branch, "commit": self.commit}
            )
            post(tx, self.reply_to, Notice(text=f"{branch} is deleted. It was at {self.commit[:7]}."))

        return report
