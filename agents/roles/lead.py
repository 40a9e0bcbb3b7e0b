"""The lead fetches the repository, and turns a request into a spec and acceptance criteria."""

from agents.approval.requests import concerned
from agents.engine.turn import Done, Drop, Stuck, Turn, Wait
from agents.facts import Method
from agents.jobs.models import TriageRequest
from agents.jobs.repository import Contains, FetchBase, Resolve, Undo
from agents.messages.runs import Accepted, Question
from agents.roles.patches import adopt, restyled
from storage import cards
from storage.cards import Kind
from storage.runs import WaitsFor

_MOST_QUESTIONS = 2


async def work(turn: Turn) -> Done:
    policy, card = turn.run.policy, turn.card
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
        if card.kind is Kind.FIX and turn.has_model:
            await _triage(turn)
    facts = turn.facts
    start = {
        "branch": base.branch,
        "commit": base.commit,
        "gate": base.recipe.gate,
        "setup": base.recipe.setup,
    }
    turn.record("base", start)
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
    commit = await turn.job(Resolve(ref=branch))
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
        raise Wait(WaitsFor.ANSWER)
    # What a person wrote outranks what the model drafted.
    details = turn.card.details
    turn.learn(
        spec=triage.spec,
        accept=details.accept or triage.accept,
        difficulty=details.difficulty or triage.difficulty,
    )
