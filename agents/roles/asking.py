"""How a role asks people for approval of the run's patch, and waits for it."""

from agents.approval import requests
from agents.engine.turn import SENT_BACK, Done, Turn, Wait
from agents.facts import Method
from agents.messages.approvals import ApprovalRequest, PatchRequest
from agents.messages.post import File, in_thread, preview_of
from agents.roles.patches import diff_of
from storage import approvals
from storage.approvals import Action, ApprovalState
from storage.runs import RunState, WaitsFor


async def ask(turn: Turn, action: Action, request: ApprovalRequest, suspect: bool = False) -> Done | None:
    """None once it is granted, and the way back to the fixer after a `revise`. Anything else ends the run."""
    asked = await turn.crew.db.read(approvals.of_run, turn.run.id)
    state = next(
        (a.state for a in asked if a.action is action and a.requested_at >= turn.step.started_at), None
    )
    if state is ApprovalState.GRANTED:
        return None
    if state is ApprovalState.PENDING:
        raise Wait(WaitsFor.APPROVAL)
    if state is ApprovalState.REVISED:
        # A person's wish earns the coder a full set of attempts, and no other way of fixing can meet it.
        turn.learn(tried=(Method.AUTOFIX, Method.REVERT), suspicion_raised=False, acceptance={})
        return Done(outcome=SENT_BACK)
    if isinstance(request, PatchRequest):
        diff = await diff_of(turn)
        preview = preview_of(diff)
        request = request.but(diff=preview, diff_is_whole=preview == diff)
        if preview != diff:
            turn.say(File(name=f"{turn.card.id}.patch", mime="text/x-diff", text=diff))
    target, sha = at_stake(turn)
    turn.then(
        lambda tx: requests.ask(
            tx,
            turn.team,
            turn.run.but(state=RunState.AWAITING_APPROVAL),
            in_thread(turn.run, turn.account),
            request,
            action=action,
            requester=turn.run.requester,
            target=target,
            sha=sha,
            suspect=suspect,
        )
    )
    raise Wait(WaitsFor.APPROVAL)


def at_stake(turn: Turn) -> tuple[str, str]:
    """The branch and the commit that an approval is bound to. Before there is a patch, that is the base."""
    base, patch = turn.facts.base, turn.facts.patch
    if base is None:
        return turn.team.name, ""
    return base.branch, (patch or base).commit
