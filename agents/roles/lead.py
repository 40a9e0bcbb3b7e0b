"""The lead fetches the repository, and turns a request into a spec and acceptance criteria.

No card gets past the lead without both, nor while it waits for another card.
"""

from agents.approval.requests import concerned
from agents.engine.turn import Done, Drop, Stuck, Turn, Wait
from agents.facts import Method
from agents.jobs.models import TriageRequest
from agents.jobs.repository import Contains, FetchBase, Resolve, Undo
from agents.messages.runs import Accepted, Question
from agents.portfolio import queue, splitting
from agents.roles.patches import adopt, restyled
from config.problem import Problem, Transient
from storage import cards, links
from storage.cards import Kind, Lane
from storage.runs import WaitsFor

_MOST_QUESTIONS = 2


async def work(turn: Turn) -> Done:
    policy, card = turn.run.policy, turn.card
    if await turn.crew.db.read(links.blockers, card.id):
        turn.then(lambda tx: queue.hold(tx, card.id, turn.run.requester))
        raise Wait(WaitsFor.CARDS)
    base = await turn.job(FetchBase(branch=policy.base or turn.team.base, build=policy.build))
    turn.learn(base=base)
    if not base.recipe.gate:
        reason = 'This team has no gate, so nothing can be proven. Name the command: !set gate "make test"'
        raise Stuck(reason, needs_gate=True)
    if card.kind is Kind.CHECK:
        await _take_branch(turn)
    elif card.kind is Kind.ROLLBACK:
        await _undo(turn)
    elif not turn.facts.spec:
        turn.learn(accept=card.details.accept, difficulty=card.details.difficulty)
        # The lead wrote a part's spec and criteria when it split the request.
        if card.kind is Kind.FIX and turn.has_model and not card.parent:
            await _triage(turn)
    facts = turn.facts
    start = {
        "branch": base.branch,
        "commit": base.commit,
        "gate": base.recipe.gate,
        "setup": base.recipe.setup,
    }
    turn.record("base", start)
    criteria = facts.accept or (f"{base.recipe.gate} passes.",)
    turn.record("ready", {"spec": facts.spec or card.details.text or card.title, "accept": criteria})
    patch = facts.patch if card.kind is Kind.CHECK else None
    return Done(
        Accepted(
            work=card.kind,
            difficulty=facts.difficulty,
            accept=facts.accept,
            gate=base.recipe.gate,
            patch=patch,
            url=card.details.url,
        )
    )


async def _take_branch(turn: Turn) -> None:
    branch = turn.card.details.branch
    try:
        commit = await turn.job(Resolve(ref=branch))
    except Transient:
        raise
    except Problem as unknown:
        raise Stuck(
            f"{unknown} Commit or push it, or send !check with another name in this thread."
        ) from None
    if await turn.job(Contains(commit=turn.base.commit, ancestor=commit)):
        raise Drop(f"{branch} has no commit that {turn.base.branch} lacks, so there is nothing to check.")
    await adopt(turn, commit, Method.PERSON, branch)


async def _undo(turn: Turn) -> None:
    details, base = turn.card.details, turn.base
    if not await turn.job(Contains(commit=base.commit, ancestor=details.commit)):
        raise Stuck(
            f"{base.branch} doesn't hold {details.undoes}'s commit {details.commit[:7]}. Revert it by hand."
        )
    undone = await turn.crew.db.read(cards.get, details.undoes)
    message = f'Revert "{undone.title}"\n\nThis reverts commit {details.commit} ({undone.id}).'
    commit = await turn.job(
        Undo(base=base.commit, since=details.since, commit=details.commit, message=message)
    )
    if commit == base.commit:
        raise Drop(f"{undone.id} has been undone already.")
    commit = await restyled(turn, commit, base.commit)
    await adopt(turn, commit, Method.REVERT, f"{undone.id} ({details.commit[:7]})")


async def _triage(turn: Turn) -> None:
    triage = await turn.job(TriageRequest(request=turn.request, commit=turn.base.commit))
    turn.record("claim", {"about": "request", **dict(triage)})
    if triage.question and turn.facts.questions < _MOST_QUESTIONS:
        people = await turn.crew.db.read(concerned, turn.run)
        turn.learn(questions=turn.facts.questions + 1)
        turn.record("remark", {"text": triage.question})
        turn.say(Question(people=people, card=turn.card.id, question=triage.question))
        turn.then(lambda tx: cards.place(tx, turn.card.id, Lane.BACKLOG))
        raise Wait(WaitsFor.ANSWER)
    # What a person wrote outranks what the model drafted.
    details = turn.card.details
    may_split = await turn.crew.db.read(splitting.may_split, turn.card)
    if triage.parts and may_split:
        last = triage.parts[-1]
        accept = tuple(dict.fromkeys([*details.accept, *last.accept]))
        turn.learn(spec=splitting.spec_of(last), accept=accept, difficulty=last.difficulty)
        turn.then(lambda tx: splitting.split(tx, turn.run, triage.parts))
        raise Wait(WaitsFor.CARDS)
    turn.learn(
        spec=triage.spec,
        accept=details.accept or triage.accept,
        difficulty=details.difficulty or triage.difficulty,
    )
