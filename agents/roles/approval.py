"""The lead asks people to approve the merge."""

from agents.approval import requests
from agents.engine.turn import Done, Turn
from agents.facts import Method
from agents.forge.github.checks import CheckState
from agents.messages.approvals import MergeRequest
from agents.messages.runs import SentBack
from agents.proof.results import Verdict
from agents.roles import following
from agents.roles.asking import ask
from agents.roles.patches import CHANGED, refresh_base
from storage.approvals import Action
from storage.cards import Kind


async def work(turn: Turn) -> Done:
    seen = await following.look(turn)
    if seen and (seen.pull.merged_at or turn.run.policy.delivery == "pr-only"):
        return Done()
    if seen and (detour := await following.detour(turn, seen)):
        return detour
    if seen and seen.pull.mergeable_state == "dirty" and seen.pull.head.sha == turn.patch.commit:
        reason = f"The pull request now conflicts with {turn.base.branch}."
        await refresh_base(turn)
        turn.then(lambda tx: requests.void(tx, turn.run, reason))
        return Done(SentBack(reason=reason), CHANGED)
    request = MergeRequest(
        card=turn.card.id,
        title=turn.card.title,
        patch=turn.patch,
        proof=turn.proof,
        target=turn.base.branch,
        branch=turn.card.details.branch or turn.facts.branch,
        dropped_tests=turn.facts.dropped_tests,
        can_revise=turn.has_coder
        and turn.patch.method is not Method.PERSON
        and turn.card.kind is not Kind.ROLLBACK,
        pull=turn.facts.pull,
        checks_pending=bool(seen and seen.checks.that_are(CheckState.PENDING)),
    )
    return await ask(turn, Action.MERGE, request, suspect=turn.proof.verdict is Verdict.SUSPECT) or Done()
