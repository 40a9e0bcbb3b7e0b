"""One card waits for another to be merged, within a team or across teams."""

from collections import defaultdict, deque
from collections.abc import Collection

from agents.approval import requests
from agents.engine import transitions
from agents.facts import Facts
from agents.messages.portfolio import Stranded
from agents.messages.post import in_room, post, say
from agents.portfolio import queue, starting
from config.accounts import Account
from config.graph import Member
from config.problem import Problem
from storage import cards, evidence, links, runs, teams
from storage.cards import Card, Kind, Lane
from storage.database import Tx
from storage.runs import Run, RunState, WaitsFor
from storage.teams import TeamState

MOST_BLOCKERS = 50
_LONGEST_SHOWN = 8


def add(tx: Tx, card: Card, blockers: Collection[Card], person: str) -> None:
    """Only the links. A blocker that is merged already needs none."""
    for blocker in blockers:
        if blocker.lane is not Lane.DONE:
            _require_linkable(tx, blocker)
            _refuse_cycle(tx, card.id, blocker.id)
            links.add(tx, card.id, blocker.id)
            evidence.for_team(tx, card.team, person, "link", {"card": card.id, "after": blocker.id})
    if len(links.blockers(tx, card.id)) > MOST_BLOCKERS:
        raise Problem(
            f"A card can wait for {MOST_BLOCKERS} others at most. Link some of those to each other."
        )


def link(tx: Tx, card: Card, blocker: Card, person: str) -> None:
    """Work under way goes back to the lead, because it has to be proven on top of the blocker's."""
    if card.lane is Lane.DONE:
        raise Problem(
            f"{card.id} is merged, so it has nothing to wait for. Did you mean it the other way round?"
        )
    if blocker.lane is Lane.DONE:
        raise Problem(f"{blocker.id} is merged already, so {card.id} needn't wait. !plan shows what does.")
    _require_linkable(tx, card)
    add(tx, card, [blocker], person)
    run = runs.last(tx, card.id)
    if run is None or run.ended_at or run.wait is WaitsFor.CARDS:
        queue.hold(tx, card.id, card.queued_by or person)
    elif run.state not in (RunState.QUEUED, RunState.AWAITING_DISPATCH, RunState.DISPATCHED):
        _rewind(tx, run, person)
    # A run that begins with the lead meets the link there.
    elif run.member is not Member.LEAD:
        raise Problem(f"{card.id} is just starting. Send that again in a moment.")


def unlink(tx: Tx, card: Card, blocker: str, person: str) -> None:
    """It takes no right on the blocker's team."""
    if not links.remove(tx, card.id, blocker):
        raise Problem(f"{card.id} doesn't wait for {blocker[:60]}. !status {card.id} says what it waits for.")
    evidence.for_team(tx, card.team, person, "unlink", {"card": card.id, "after": blocker})
    if card.queued:
        queue.hold(tx, card.id, card.queued_by or person)
        queue.admit(tx, card.team)


def blocker_moved(tx: Tx, id: str) -> set[int]:
    """Follows its merge, cancellation or retry. Returns the teams whose cards waited for it."""
    blocker, waiters = cards.get(tx, id), [cards.get(tx, waiter) for waiter in links.waiters(tx, id)]
    if blocker.lane is Lane.DONE:
        links.release(tx, id)
    stranded = defaultdict(list)
    for card in waiters:
        if card.queued and card.queued_by:
            queue.hold(tx, card.id, card.queued_by)
            if blocker.lane is Lane.CANCELLED:
                stranded[card.team].append(card)
    torn_down = teams.get(tx, blocker.team).state is not TeamState.OPEN
    for team, theirs in stranded.items():
        requesters = dict.fromkeys(card.requester for card in theirs)
        people = dict.fromkeys(
            person for each in requesters for person in requests.answerable(tx, each, team)
        )
        call = Stranded(people=(*people,), cards=tuple(c.id for c in theirs), blocker=id, torn_down=torn_down)
        post(tx, in_room(team, Account.LEAD), call)
    return {card.team for card in waiters}


def _require_linkable(tx: Tx, card: Card) -> None:
    if card.kind is Kind.REVIEW:
        raise Problem(f"{card.id} is a review, which the team doesn't merge. Link cards from !plan.")
    if teams.get(tx, card.team).state is not TeamState.OPEN:
        raise Problem(f"The team of {card.id} was torn down, so it will never be merged. See !plan.")
    if card.lane is Lane.CANCELLED:
        raise Problem(f"{card.id} is cancelled. First !retry {card.id}.")


def _refuse_cycle(tx: Tx, card: str, blocker: str) -> None:
    """Cancelled cards count, since a retry brings their links back."""
    if card == blocker:
        raise Problem(f"{card} can't wait for itself. Name the card that has to be merged first.")
    reached_from, frontier = {card: card}, deque([card])
    while frontier and blocker not in reached_from:
        at = frontier.popleft()
        for waiter in links.waiters(tx, at, cancelled_too=True):
            if waiter not in reached_from:
                reached_from[waiter] = at
                frontier.append(waiter)
    if blocker in reached_from:
        way = [blocker]
        while way[-1] != card:
            way.append(reached_from[way[-1]])
        shown = way if len(way) <= _LONGEST_SHOWN else [*way[: _LONGEST_SHOWN - 2], "…", card]
        raise Problem(
            f"That would make a cycle, since there is already {' after '.join(shown)}. "
            f"To turn it round, first !unlink {blocker} after {way[1]}."
        )


def _rewind(tx: Tx, run: Run, person: str) -> None:
    facts = Facts.of(run)
    if facts.merging or run.state is RunState.VERIFYING or (facts.pull and facts.pull.merged):
        raise Problem(f"{run.card} is being merged right now, so it can't wait. See !status {run.card}.")
    requests.void(tx, run, "the card now waits for another")
    transitions.divert(tx, runs.annotate(tx, run.id, facts=starting.carried(facts)), Member.LEAD)
    queue.hold(tx, run.card, person)
    transitions.wait(tx, runs.get(tx, run.id), WaitsFor.CARDS, None)
    say(tx, runs.get(tx, run.id), Account.LEAD, queue.standing(tx, run.card))
