"""Cards wait in the backlog for their blockers, then in `ready` for room, and then start by themselves."""

from functools import partial

from agents.approval.requests import answerable
from agents.engine import transitions
from agents.messages.portfolio import CardWaits, NotStarted, Obstacle
from agents.messages.post import in_room, post
from agents.portfolio import starting, views
from config.accounts import Account
from config.problem import Problem, as_problem
from storage import cards, links, portfolio, runs, teams
from storage.cards import Card, Lane
from storage.database import Tx
from storage.teams import Team, TeamState

MOST_QUEUED = 2000


def require_room(tx: Tx, team: Team) -> None:
    counts = cards.lane_counts(tx, team.id).get(team.id, {})
    if counts.get(Lane.BACKLOG, 0) + counts.get(Lane.READY, 0) >= MOST_QUEUED:
        raise Problem(f"{team.name} has {MOST_QUEUED:,} cards waiting to start. !cancel some of them first.")


def hold(tx: Tx, card: str, person: str) -> None:
    """Queues a card with no run under way, or whose run is about to wait for other cards."""
    blockers = [cards.get(tx, id) for id in links.blockers(tx, card)]
    lost = next((blocker for blocker in blockers if blocker.lane is Lane.CANCELLED), None)
    reason = lost and f"It waits for {lost.id}, which was cancelled."
    cards.place(tx, card, Lane.BACKLOG if blockers else Lane.READY, queued_by=person, blocked=reason)


def obstacle(tx: Tx, team: Team) -> Obstacle | None:
    """A run that waits for a person or for other cards takes no room from work, so waits can't deadlock.

    Whatever is being worked on may come to wait for a person, so it counts against that limit already.
    """
    if team.paused:
        return "pause"
    load, settings = portfolio.load(tx, team.id), team.settings
    if load.working >= settings.work_limit:
        return "work_limit"
    return "approval_limit" if sum(load) >= settings.approval_limit else None


def admit(tx: Tx, id: int) -> None:
    """Starts as many of the team's ready cards as there is room for."""
    team = teams.get(tx, id)
    while team.state is TeamState.OPEN and (card := cards.next_queued(tx, id)) and not obstacle(tx, team):
        if failure := tx.attempt(partial(_start, tx, card)):
            reason = str(as_problem(failure))
            cards.place(tx, card.id, Lane.READY, blocked=reason)
            call = NotStarted(people=answerable(tx, card.requester, id), card=card.id, reason=reason)
            post(tx, in_room(id, Account.LEAD), call)


def standing(tx: Tx, id: str) -> CardWaits:
    card = cards.get(tx, id)
    held = card.queued and card.lane is Lane.READY
    return CardWaits(
        card=views.line_of(tx, card),
        obstacle=obstacle(tx, teams.get(tx, card.team)) if held else None,
        parent=card.parent,
    )


def _start(tx: Tx, card: Card) -> None:
    assert card.queued_by
    last = runs.last(tx, card.id)
    if last and not last.ended_at:
        cards.place(tx, card.id, Lane.IN_PROGRESS)
        transitions.resume(tx, last)
    else:
        starting.restart(tx, card, card.queued_by, last)
