"""What people do to cards: open, steer, cancel and retry them."""

from collections.abc import Collection

from agents.engine import transitions
from agents.facts import Facts
from agents.github.publishing import publish
from agents.messages.post import Address, post
from agents.messages.runs import Started
from agents.portfolio import linking, queue, starting
from config.graph import Member
from config.problem import Problem
from storage import approvals, cards, evidence, links, rooms, runs, teams
from storage.approvals import ApprovalState
from storage.cards import UNFINISHED, Card, Details, Kind, Lane
from storage.database import Tx
from storage.runs import Run, WaitsFor
from storage.teams import Team, TeamState

MOST_LIVE_RUNS = 500


def take_in(
    tx: Tx,
    team: Team,
    title: str,
    details: Details,
    requester: str,
    after: Collection[Card] = (),
    foundation: bool = False,
) -> Card:
    """A request for a change. It starts once its blockers are merged and the team has room."""
    _require_taking(team)
    queue.require_room(tx, team)
    card = starting.add_card(tx, team, Kind.FIX, title, details, requester)
    cards.update(tx, card.id, foundation=foundation)
    linking.add(tx, card, after, requester)
    return _enqueue(tx, card, requester)


def open_card(tx: Tx, team: Team, kind: Kind, title: str, details: Details, requester: str) -> Run:
    """Starts at once, whatever the limits: all other work may hang on a repair or a rollback."""
    if kind in (Kind.REPAIR, Kind.CHECK):
        for card in cards.under_way(tx, team.id, kind):
            if card.details.branch == details.branch:
                if kind is Kind.REPAIR:
                    raise Problem(f"{card.id} is already mending the gate. See !status {card.id}.")
                return check_for(tx, card, details.branch, requester)
    return start_afresh(tx, starting.add_card(tx, team, kind, title, details, requester), requester)


def check_for(tx: Tx, card: Card, branch: str, person: str) -> Run:
    """Makes a person's branch the card's change, in place of whatever was under way."""
    _require_unfinished(card)
    if (run := runs.last(tx, card.id)) and not run.ended_at:
        _stop(tx, run, person, f"{person} asked for a new check of {branch}.")
    card = cards.update(tx, card.id, kind=Kind.CHECK, details=card.details.but(branch=branch))
    return start_afresh(tx, card, person)


def start_afresh(tx: Tx, card: Card, person: str) -> Run:
    team = teams.get(tx, card.team)
    _require_taking(team)
    if runs.count_live(tx, team.id) >= MOST_LIVE_RUNS:
        raise Problem(
            f"{team.name} has {MOST_LIVE_RUNS} runs under way. Decide or !cancel some of them first."
        )
    return starting.start(tx, card, person, person, Facts())


def roll_back(tx: Tx, card: Card, person: str) -> Run:
    facts = Facts.of(runs.latest(tx, card.id))
    if not (facts.merged and facts.proof):
        raise Problem(f"The team has no merge of {card.id} to undo. !status {card.id} says where it stands.")
    for other in cards.under_way(tx, card.team, Kind.ROLLBACK):
        if other.details.undoes == card.id:
            raise Problem(f"{other.id} is already rolling it back. See !status {other.id}.")
    details = Details(undoes=card.id, since=facts.proof.base, commit=facts.merged)
    title = f"Roll back {card.id}: {card.title}"
    return open_card(tx, teams.get(tx, card.team), Kind.ROLLBACK, title, details, person)


def record_merge(tx: Tx, last: Run, actor: str, facts: Facts) -> None:
    """An ended run never changes, so a later merge of its pull request gets a run of its own."""
    require_open(teams.get(tx, last.team))
    starting.start(tx, cards.get(tx, last.card), last.requester, actor, facts, last, Member.MERGE)


def announce(tx: Tx, run: Run, asked_at: Address) -> None:
    """In the team's room, the run's live card is the answer."""
    place = rooms.of_team(run.team)
    if asked_at.place != place or asked_at.thread:
        title = cards.get(tx, run.card).title
        post(tx, asked_at, Started(card=run.card, title=title, room=rooms.room_of(tx, place)))


def announce_card(tx: Tx, card: Card, asked_at: Address) -> None:
    if card.queued or card.blocked:
        post(tx, asked_at, queue.standing(tx, card.id))
    else:
        announce(tx, runs.latest(tx, card.id), asked_at)


def retry(tx: Tx, card: Card, actor: str, asked_now: Details | None = None) -> Card:
    """Starts from what the last run found. A change that only lacked its approval is just offered again."""
    _require_unfinished(card)
    team, last = teams.get(tx, card.team), runs.last(tx, card.id)
    require_open(team)
    awaited = links.blockers(tx, card.id)
    lost = [p for p in cards.parts_of(tx, card.id) if p.lane is Lane.CANCELLED and p.id in awaited]
    if card.queued and not lost:
        why = card.blocked or "It starts by itself."
        raise Problem(f"{card.id} is queued already. {why} !status {card.id} says what to do.")
    if last and not last.ended_at and last.wait is not WaitsFor.CARDS:
        raise Problem(f"{card.id} is still going. See !status {card.id}, or stop it with !cancel {card.id}.")
    if asked_now and asked_now.text != card.details.text:
        cards.update(tx, card.id, kind=Kind.FIX, details=asked_now.but(rewritten=True))
        for part in lost:
            links.remove(tx, card.id, part.id)
        lost = []
    elif last and not (awaited or card.details.rewritten) and _only_lacked_approval(tx, last, team):
        # It spends nothing, so a pause doesn't stop it.
        starting.start(tx, card, last.requester, actor, Facts.of(last), last, Member.APPROVAL)
        return cards.get(tx, card.id)
    _require_taking(team)
    if not (awaited or cards.get(tx, card.id).kind is Kind.FIX or (last and not last.ended_at)):
        starting.restart(tx, card, actor, last)
        return cards.get(tx, card.id)
    for part in lost:
        queue.hold(tx, part.id, actor)
    return _enqueue(tx, card, actor)


def cancel(tx: Tx, card: Card, person: str, reason: str) -> None:
    """The unfinished parts that it was split into go with it."""
    _require_unfinished(card)
    if card.lane is Lane.CANCELLED:
        raise Problem(f"{card.id} is already cancelled. !retry {card.id} starts it again.")
    run = runs.last(tx, card.id)
    if run is None:
        evidence.for_team(tx, card.team, person, "card_cancelled", {"card": card.id, "reason": reason})
        cards.place(tx, card.id, Lane.CANCELLED, blocked=None)
    elif run.ended_at:
        evidence.for_run(tx, run.id, person, "card_cancelled", {"reason": reason})
        cards.place(tx, card.id, Lane.CANCELLED, blocked=None)
        publish(tx, card.id)
    else:
        _stop(tx, run, person, reason)
    for part in cards.parts_of(tx, card.id):
        if part.lane in UNFINISHED and not being_merged(tx, part):
            cancel(tx, part, person, f"It is part of {card.id}. {reason}")


def being_merged(tx: Tx, card: Card) -> bool:
    run = runs.last(tx, card.id)
    facts = Facts.of(run) if run else Facts()
    return facts.merging or bool(facts.pull and facts.pull.merged)


def remark(tx: Tx, card: Card, person: str, text: str) -> None:
    """Steers the card's run. If the next run will take nothing over, it becomes part of the request."""
    if (run := runs.last(tx, card.id)) and not card.details.rewritten:
        steer(tx, run, person, text)
    else:
        details = card.details.but(text=f"{card.details.text}\n\n{person} adds: {text}")
        cards.update(tx, card.id, details=details)


def steer(tx: Tx, run: Run, person: str, text: str) -> None:
    """The remark reaches the coder at its next turn, or the card's next run, and answers a question."""
    evidence.for_run(tx, run.id, person, "remark", {"text": text})
    if run.wait is WaitsFor.ANSWER:
        transitions.resume(tx, run)


def require_open(team: Team) -> None:
    match team.state:
        case TeamState.OPENING:
            raise Problem(f"{team.name} is still being set up. Try again when its room is open.")
        case TeamState.CLOSING | TeamState.CLOSED:
            raise Problem(f"{team.name} was torn down. Start a team again with !spinup.")


def _require_taking(team: Team) -> None:
    require_open(team)
    if team.paused:
        raise Problem(f"{team.name} is paused, so it takes no new work. !resume {team.name} ends the pause.")


def _enqueue(tx: Tx, card: Card, person: str) -> Card:
    queue.hold(tx, card.id, person)
    queue.admit(tx, card.team)
    return cards.get(tx, card.id)


def _only_lacked_approval(tx: Tx, last: Run, team: Team) -> bool:
    settings = team.settings
    return (
        last.member is Member.APPROVAL
        and [approval.state for approval in approvals.of_run(tx, last.id)[-1:]] == [ApprovalState.EXPIRED]
        and (last.policy.build.model_dump(), last.policy.base) == (settings.build.model_dump(), settings.base)
    )


def _stop(tx: Tx, run: Run, person: str, reason: str) -> None:
    if Facts.of(run).merging:
        raise Problem(f"{run.card} is being merged right now, which can't be stopped. Try again in a moment.")
    transitions.cancel(tx, run, person, reason)


def _require_unfinished(card: Card) -> None:
    if card.lane is Lane.DONE:
        raise Problem(
            f"{card.id} is merged. Ask for more with !fix, or see its record with !proof {card.id}."
        )
