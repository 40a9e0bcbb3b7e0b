"""The lead asks people to approve the merge."""

from agents.engine.turn import Done, Turn
from agents.facts import Method
from agents.messages.approvals import MergeRequest
from agents.proof.results import Verdict
from agents.roles.asking import ask
from storage.approvals import Action


async def work(turn: Turn) -> Done:
    request = MergeRequest(
        card=turn.card.id,
        title=turn.card.title,
        patch=turn.patch,
        proof=turn.proof,
        target=turn.base.branch,
        branch=turn.card.details.branch or turn.facts.branch,
        can_revise=turn.has_model and turn.patch.method is not Method.PERSON,
    )
    return await ask(turn, Action.MERGE, request, suspect=turn.proof.verdict is Verdict.SUSPECT) or Done()
