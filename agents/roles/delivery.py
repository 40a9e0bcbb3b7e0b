"""The lead puts the change on a branch where people can try it, and on GitHub opens its pull request."""

from agents.approval import requests
from agents.engine.turn import Done, Stuck, Turn
from agents.facts import Method
from agents.github import texts
from agents.github.publishing import publish
from agents.jobs.delivery import Deliver, WorkflowChanges
from agents.jobs.github import PersonsTip, Propose
from agents.jobs.repository import Combine
from agents.messages.github import PushRequest
from agents.roles.asking import ask
from agents.roles.following import keep_persons_commits
from agents.roles.patches import branch_of, kept_as
from storage import feeds
from storage.approvals import Action, ApprovalState
from storage.cards import Kind
from storage.database import Tx


async def work(turn: Turn) -> Done:
    own, branch = turn.patch.method is not Method.PERSON, branch_of(turn)
    if not (own or turn.team.on_github):
        return Done()
    if (
        own
        and turn.team.on_github
        and (tip := await turn.job(PersonsTip(branch=branch, ours=turn.patch.commit)))
    ):
        return await keep_persons_commits(turn, await _joined(turn, tip))
    if turn.team.source_kind != "path" and (revise := await _clear_push(turn)):
        return revise
    if turn.team.on_github:
        await propose(turn, turn.patch.commit)
    else:
        await turn.job(Deliver(branch=branch, commit=turn.patch.commit))
    turn.learn(branch=branch)
    turn.record("delivery", {"branch": branch, "commit": turn.patch.commit})
    turn.then(lambda tx: _consume_clearance(tx, turn))
    return Done()


async def propose(turn: Turn, commit: str) -> None:
    job = Propose(
        branch=branch_of(turn),
        commit=commit,
        target=turn.base.branch,
        base=turn.base.commit,
        description=texts.description(turn.card, turn.facts),
        draft=turn.run.policy.draft,
    )
    number, url = await turn.job(job)
    turn.learn(pull=turn.facts.proposal(number, url))
    turn.record("pull_request", {"number": number, "url": url, "branch": job.branch, "commit": commit})
    turn.then(lambda tx: feeds.note(tx, turn.team.id, number, card=turn.card.id, ours=True, followed=True))
    turn.then(lambda tx: publish(tx, turn.card.id))


async def _joined(turn: Turn, tip: str) -> str:
    message = f"Merge what was pushed to {branch_of(turn)}"
    both = await turn.job(Combine(name=kept_as(turn), base=turn.patch.commit, head=tip, message=message))
    if both.commit is None:
        turn.learn(patch=None)
        raise Stuck(
            f"A person's commits on {branch_of(turn)} conflict with the new patch in "
            f"{', '.join(both.conflicts[:10])}, so I didn't push. !check {branch_of(turn)} proves them."
        )
    return both.commit


def _action(turn: Turn) -> Action:
    return Action.ROLLBACK if turn.card.kind is Kind.ROLLBACK else Action.PUSH


async def _clear_push(turn: Turn) -> Done | None:
    """A pushed workflow runs at once with the repository's secrets, long before anyone approves a merge."""
    base, patch, card = turn.base, turn.patch, turn.card
    workflows = await turn.job(WorkflowChanges(base=base.commit, commit=patch.commit, branch=branch_of(turn)))
    if not (workflows or card.kind is Kind.ROLLBACK):
        return None
    request = PushRequest(
        card=card.id, title=card.title, patch=patch, workflows=workflows, rolls_back=card.details.undoes
    )
    if revise := await ask(turn, _action(turn), request):
        return revise
    await turn.crew.db.read(requests.require, turn.run, _action(turn), base.branch, patch.commit)
    return None


def _consume_clearance(tx: Tx, turn: Turn) -> None:
    if approval := requests.granted(tx, turn.run, _action(turn), turn.base.branch, turn.patch.commit):
        requests.settle(tx, approval, ApprovalState.CONSUMED, turn.account)
