"""Closes a team. Its evidence, runbooks and decisions stay, and its repository is not touched."""

from agents import board
from agents.approval import requests
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.jobs.repository import Dismantle
from agents.messages.portfolio import TeardownQuestion
from agents.messages.post import Address, in_room, post
from agents.messages.rooms import CloseRoom, Notice, direct
from agents.messages.teams import TornDown
from config.accounts import Account
from config.problem import Problem
from storage import approvals, cards, errands, evidence, links, portfolio, runs, teams
from storage.approvals import Action, ApprovalState
from storage.cards import Lane
from storage.database import Tx
from storage.teams import Team, TeamState


def at_stake(tx: Tx, team: Team) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The cards that are live or queued, and those of other teams that wait for this one."""
    queued = (id for id in portfolio.unfinished(tx, [team.id]) if cards.get(tx, id).queued)
    live = tuple(dict.fromkeys([*(run.card for run in runs.live(tx, team.id)), *queued]))
    return live, tuple(links.waiters_elsewhere(tx, team.id))


def tear_down(tx: Tx, team: Team, person: str, reply_to: Address) -> None:
    """Asks first if anything is at stake."""
    board.require_open(team)
    live, waiters = at_stake(tx, team)
    if not (live or waiters):
        begin(tx, team, person, reply_to)
        return
    _void_requests(tx, team, person)
    request = TeardownQuestion(team=team.name, cards=live, waiters=waiters)
    requests.ask(
        tx, team, None, reply_to, request, action=Action.TEARDOWN, requester=person, target=team.name
    )


def begin(tx: Tx, team: Team, person: str, reply_to: Address, quiet: bool = False) -> None:
    """`quiet` spares the person the farewell, unless it says where commits were saved."""
    # First, because cancelling a card leaves an errand that closes its pull request.
    errands.drop(tx, team.id)
    for id in portfolio.unfinished(tx, [team.id]):
        if (card := cards.get(tx, id)).lane is not Lane.CANCELLED:
            board.cancel(tx, card, person, f"{person} tore the team down.")
    for run in runs.live(tx, team.id):
        if (card := cards.get(tx, run.card)).lane is Lane.REVIEWS:
            board.cancel(tx, card, person, f"{person} tore the team down.")
    _void_requests(tx, team, person)
    closing = teams.update(tx, team.id, state=TeamState.CLOSING)
    TearDown(reply_to=reply_to, person=person, quiet=quiet).send(tx, closing)


def _void_requests(tx: Tx, team: Team, person: str) -> None:
    for approval in approvals.pending(tx, team.id):
        if approval.action.ends_team or not runs.count_live(tx, team.id):
            requests.settle(tx, approval, ApprovalState.VOID, person)


class TearDown(Errand):
    person: str
    quiet: bool

    async def run(self, crew: Crew, team: Team) -> Effect:
        saved = await crew.pool.run(team, Dismantle(save_as=f"{team.name}-{team.id}.bundle"))
        return lambda tx: self._close(tx, team, saved)

    def fail(self, tx: Tx, team: Team, problem: Problem) -> None:
        teams.update(tx, team.id, state=TeamState.OPEN)
        post(
            tx, self.reply_to, Notice(text=f"{team.name} is still here. {problem} Then send !teardown again.")
        )

    def _close(self, tx: Tx, team: Team, saved: str | None) -> None:
        teams.update(tx, team.id, state=TeamState.CLOSED)
        links.drop_from(tx, team.id)
        evidence.for_team(tx, team.id, self.person, "teardown", {"saved": saved})
        room = in_room(team.id, Account.ADMIN)
        farewell = TornDown(team=team.name, source=team.source, saved=saved)
        if saved or not self.quiet:
            post(
                tx, direct(tx, self.person) if self.reply_to.place == room.place else self.reply_to, farewell
            )
        post(tx, room, farewell)
        post(tx, room, CloseRoom())
