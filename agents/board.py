"""What people do to cards: open, steer, cancel and retry them."""

from agents.engine import live_card, transitions
from agents.facts import Facts, Method
from agents.github.publishing import publish
from agents.ladders.climb import Climb
from agents.messages.post import Address, post
from agents.messages.rooms import dispatch_room
from agents.messages.runs import Dispatch, Started
from config.graph import REVIEW, Member
from config.problem import Problem
from storage import approvals, cards, evidence, rooms, runs, teams
from storage.approvals import ApprovalState
from storage.cards import Card, Details, Kind, Lane
from storage.database import Tx, now
from storage.runs import Run, WaitsFor
from storage.teams import Team, TeamState

MOST_LIVE_RUNS = 500
_LONGEST_TITLE = 120


def open_card(tx: Tx, team: Team, kind: Kind, title: str, details: Details, requester: str) -> Run:
    if kind in (Kind.REPAIR, Kind.CHECK):
        for run in runs.live(tx, team.id):
            card = cards.get(tx, run.card)
            if (card.kind, card.details.branch) == (kind, details.branch):
                if kind is Kind.REPAIR:
                    raise Problem(f"{card.id} is already mending the gate. See !status {card.id}.")
                return check_for(tx, card, details.branch, requester)
    # A title ends up in commit messages, and cutting it could leave half a secret that no longer matches.
    title = tx.redactor.text(title)
    if len(title) > _LONGEST_TITLE:
        details = details if title in details.text else details.but(text=f"{title}\n{details.text}")
        title = title[:_LONGEST_TITLE].rsplit(" ", 1)[0] + "…"
    number = cards.next_number(tx, team.name)
    card = Card(
        id=f"{team.name}-{number}",
        team=team.id,
        prefix=team.name,
        number=number,
        kind=kind,
        title=title,
        requester=requester,
        details=details,
    )
    return _start(tx, cards.add(tx, card), requester, requester, Facts())


def check_for(tx: Tx, card: Card, branch: str, person: str) -> Run:
    """Makes a person's branch the card's change, in place of whatever was under way."""
    _require_unfinished(card)
    if not (run := runs.latest(tx, card.id)).ended_at:
        _stop(tx, run, person, f"{person} asked for a new check of {branch}.")
    card = cards.update(tx, card.id, kind=Kind.CHECK, details=card.details.but(branch=branch))
    return start_afresh(tx, card, person)


def start_afresh(tx: Tx, card: Card, person: str) -> Run:
    return _start(tx, card, person, person, Facts())


def roll_back(tx: Tx, card: Card, person: str) -> Run:
    facts = Facts.of(runs.latest(tx, card.id))
    if not (facts.merged and facts.proof):
        raise Problem(f"The team has no merge of {card.id} to undo. !status {card.id} says where it stands.")
    for run in runs.live(tx, card.team):
        if cards.get(tx, run.card).details.undoes == card.id:
            raise Problem(f"{run.card} is already rolling it back. See !status {run.card}.")
    details = Details(undoes=card.id, since=facts.proof.base, commit=facts.merged)
    title = f"Roll back {card.id}: {card.title}"
    return open_card(tx, teams.get(tx, card.team), Kind.ROLLBACK, title, details, person)


def record_merge(tx: Tx, last: Run, actor: str, facts: Facts) -> None:
    """An ended run never changes, so a later merge of its pull request gets a run of its own."""
    _start(tx, cards.get(tx, last.card), last.requester, actor, facts, last, Member.MERGE)


def announce(tx: Tx, run: Run, asked_at: Address) -> None:
    """In the team's room, the run's live card is the answer."""
    place = rooms.of_team(run.team)
    if asked_at.place != place or asked_at.thread:
        title = cards.get(tx, run.card).title
        post(tx, asked_at, Started(card=run.card, title=title, room=rooms.room_of(tx, place)))


def retry(tx: Tx, card: Card, actor: str, asked_now: Details | None = None) -> Run:
    """Starts from what the last run found. A change that only lacked its approval is just offered again."""
    _require_unfinished(card)
    last = runs.latest(tx, card.id)
    if not last.ended_at:
        raise Problem(f"{card.id} is still going. See !status {card.id}, or stop it with !cancel {card.id}.")
    if asked_now and asked_now.text != card.details.text:
        return start_afresh(tx, cards.update(tx, card.id, kind=Kind.FIX, details=asked_now), actor)
    found, settings = Facts.of(last), teams.get(tx, card.team).settings
    proved_under = (last.policy.build.model_dump(), last.policy.base)
    if (
        last.member is Member.APPROVAL
        and [approval.state for approval in approvals.of_run(tx, last.id)[-1:]] == [ApprovalState.EXPIRED]
        and proved_under == (settings.build.model_dump(), settings.base)
    ):
        return _start(tx, card, last.requester, actor, found, last, Member.APPROVAL)
    coded = found.patch is not None and found.patch.method is Method.CODER
    carried = Facts(
        spec=found.spec,
        accept=found.accept,
        difficulty=found.difficulty,
        brief=found.brief,
        climb=Climb(unfinished=found.climb.unfinished),
        branch=found.branch,
        pull=found.pull and found.pull.but(returns=0),
        patch=found.patch if coded else None,
        failure=found.failure if coded else "",
    )
    return _start(tx, card, last.requester, actor, carried, last)


def cancel(tx: Tx, card: Card, person: str, reason: str) -> None:
    _require_unfinished(card)
    if card.lane is Lane.CANCELLED:
        raise Problem(f"{card.id} is already cancelled. !retry {card.id} starts it again.")
    run = runs.latest(tx, card.id)
    if run.ended_at:
        evidence.for_run(tx, run.id, person, "card_cancelled", {"reason": reason})
        cards.place(tx, card.id, Lane.CANCELLED, blocked=None)
        publish(tx, card.id)
    else:
        _stop(tx, run, person, reason)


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


def _stop(tx: Tx, run: Run, person: str, reason: str) -> None:
    if Facts.of(run).merging:
        raise Problem(f"{run.card} is being merged right now, which can't be stopped. Try again in a moment.")
    transitions.cancel(tx, run, person, reason)


def _require_unfinished(card: Card) -> None:
    if card.lane is Lane.DONE:
        raise Problem(
            f"{card.id} is merged. Ask for more with !fix, or see its record with !proof {card.id}."
        )


def _start(
    tx: Tx,
    card: Card,
    requester: str,
    actor: str,
    facts: Facts,
    after: Run | None = None,
    at: Member | None = None,
) -> Run:
    team = teams.get(tx, card.team)
    require_open(team)
    # Recording a merge, or asking again for an approval, spends nothing.
    if team.paused and not at:
        raise Problem(f"{team.name} is paused, so it takes no new work. !resume {team.name} ends the pause.")
    if runs.count_live(tx, team.id) >= MOST_LIVE_RUNS:
        raise Problem(
            f"{team.name} has {MOST_LIVE_RUNS} runs under way. Decide or !cancel some of them first."
        )
    graph = REVIEW if card.kind is Kind.REVIEW else team.graph
    run = Run(
        card=card.id,
        team=team.id,
        requester=requester,
        member=at or graph.start,
        started_at=now(),
        graph=graph,
        policy=team.settings,
        facts=facts.model_dump(mode="json"),
    )
    run = runs.add(tx, run)
    cards.place(tx, card.id, Lane.READY, blocked=None)
    asked = {
        "card": card.id,
        "kind": card.kind,
        "title": card.title,
        **card.details.model_dump(exclude_defaults=True),
    }
    terms = {"repository": team.source, "policy": run.policy.shown(), "graph": run.graph.revision}
    evidence.for_run(tx, run.id, actor, "request", asked | terms)
    if after:
        _carry_over(tx, after, run, ("remark", "patch", "verdict") if at else ("remark",))
    post(tx, dispatch_room(tx), Dispatch(card=card.id, title=card.title, requester=requester), run=run)
    live_card.open_thread(tx, run)
    return run


def _carry_over(tx: Tx, earlier: Run, run: Run, kinds: tuple[str, ...]) -> None:
    """Copies records, each with the hash of its original, so that the new run's bundle stands alone."""
    for record in evidence.whole(tx, evidence.run_chain(earlier.id)):
        if record.kind in kinds:
            evidence.for_run(tx, run.id, record.actor, record.kind, record.payload | {"copy_of": record.hash})
