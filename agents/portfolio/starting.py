"""Makes a card, and a run for it. Whether it may start now has been decided by then."""

from agents.engine import live_card
from agents.facts import Facts, Method
from agents.ladders.climb import Climb
from agents.messages.post import post
from agents.messages.rooms import dispatch_room
from agents.messages.runs import Dispatch
from config.graph import REVIEW, Member
from storage import cards, evidence, runs, teams
from storage.cards import Card, Details, Kind, Lane
from storage.database import Tx, now
from storage.runs import Run
from storage.teams import Team

_LONGEST_TITLE = 120


def add_card(tx: Tx, team: Team, kind: Kind, title: str, details: Details, requester: str) -> Card:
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
    return cards.add(tx, card)


def restart(tx: Tx, card: Card, actor: str, last: Run | None) -> Run:
    """From what the last run found, if that was about the same request."""
    if last is None:
        return start(tx, card, card.requester, actor, Facts())
    if card.details.rewritten:
        return start(tx, card, actor, actor, Facts())
    return start(tx, card, last.requester, actor, carried(Facts.of(last)), last)


def carried(found: Facts) -> Facts:
    """What still holds on another base."""
    coded = found.patch is not None and found.patch.method is Method.CODER
    return Facts(
        spec=found.spec,
        accept=found.accept,
        difficulty=found.difficulty,
        brief=found.brief,
        advice=found.advice,
        climb=Climb(unfinished=found.climb.unfinished),
        branch=found.branch,
        pull=found.pull and found.pull.but(returns=0),
        patch=found.patch if coded else None,
        failure=found.failure if coded else "",
    )


def start(
    tx: Tx,
    card: Card,
    requester: str,
    actor: str,
    facts: Facts,
    after: Run | None = None,
    at: Member | None = None,
) -> Run:
    team = teams.get(tx, card.team)
    card = cards.update(tx, card.id, details=card.details.but(rewritten=False))
    graph = REVIEW if card.kind is Kind.REVIEW else team.graph
    if at and after:
        # The team's graph may have lost that member since, or gained a check that this run would skip.
        graph = after.graph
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
        _carry_over(tx, after, run, facts)
    post(tx, dispatch_room(tx), Dispatch(card=card.id, title=card.title, requester=requester), run=run)
    live_card.open_thread(tx, run)
    return run


def _carry_over(tx: Tx, earlier: Run, run: Run, facts: Facts) -> None:
    """Copies the records behind what the run takes over, so that its bundle stands alone."""
    chain = evidence.run_chain(earlier.id)
    records = evidence.of_kind(tx, chain, "remark")
    for kind, fact in (("patch", facts.patch), ("verdict", facts.proof)):
        if fact and (record := evidence.last(tx, chain, kind)):
            records.append(record)
    for record in sorted(records, key=lambda record: record.number):
        evidence.for_run(tx, run.id, record.actor, record.kind, record.payload | {"copy_of": record.hash})
