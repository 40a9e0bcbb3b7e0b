"""Opens, voids and consumes requests for approval."""

from agents.approval import rules
from agents.messages.approvals import ApprovalRequest, Seed
from agents.messages.post import Address, post
from agents.teams.people import rank_of
from config.accounts import Account
from config.problem import Problem
from storage import approvals, evidence, grants, outside_steps, runs, teams
from storage.approvals import Action, Approval, ApprovalState
from storage.database import Tx, now
from storage.grants import Rank
from storage.runs import Run
from storage.teams import Team

_MOST_MENTIONED = 20
_CONFIRMATION_EXPIRY = 600
_OPEN = (ApprovalState.PENDING, ApprovalState.GRANTED)


def marker_of(approval: int) -> str:
    return f"approval-{approval}"


def ask(
    tx: Tx,
    team: Team,
    run: Run | None,
    to: Address,
    request: ApprovalRequest,
    *,
    action: Action,
    requester: str,
    target: str,
    sha: str = "",
    suspect: bool = False,
) -> None:
    settings, asked_at = team.settings, now()
    expiry = settings.expiry if run else _CONFIRMATION_EXPIRY
    approval = Approval(
        team=team.id,
        run=run.id if run else None,
        action=action,
        target=target,
        sha=sha,
        requester=requester,
        authors=outside_steps.authors(tx, run.card) if run else (),
        suspect=suspect,
        requested_at=asked_at,
        remind_at=asked_at + expiry * 1000 // 3 if run else None,
        expires_at=asked_at + expiry * 1000,
    )
    approval = approvals.add(tx, approval)
    record(tx, approval, to.account, "approval_requested", expires_at=approval.expires_at)
    terms = request.but(
        people=deciders(tx, approval) if run else (requester,),
        needed=rules.votes_needed(approval, settings),
        expiry=expiry,
        by_reaction=settings.approve_with == "reaction" and not suspect,
    )
    marker = marker_of(approval.id)
    post(tx, to, terms, run=run, approval=approval.id, marker=marker)
    for key in ("👍", "👎") if terms.by_reaction else ():
        post(tx, to.but(target=marker), Seed(key=key), run=run)


def deciders(tx: Tx, approval: Approval) -> tuple[str, ...]:
    settings = teams.get(tx, approval.team).settings
    able = (
        g
        for g in grants.on_team(tx, approval.team)
        if rules.may_approve(approval, g.person, g.rank, settings)
    )
    return tuple(dict.fromkeys(grant.person for grant in able))[:_MOST_MENTIONED]


def concerned(tx: Tx, run: Run) -> tuple[str, ...]:
    return answerable(tx, run.requester, run.team)


def answerable(tx: Tx, requester: str, team: int) -> tuple[str, ...]:
    """Who is called to work that needs a person: whoever asked for it, or else the maintainers."""
    if rank_of(tx, requester, team) >= Rank.MEMBER:
        return (requester,)
    maintainers = (g.person for g in grants.on_team(tx, team) if g.rank >= Rank.MAINTAINER)
    return tuple(dict.fromkeys(maintainers))[:_MOST_MENTIONED]


def approvers(tx: Tx, approval: Approval) -> tuple[str, ...]:
    votes, settings = approvals.votes(tx, approval.id), teams.get(tx, approval.team).settings
    return rules.counted(approval, votes, lambda person: rank_of(tx, person, approval.team), settings)


def granted(tx: Tx, run: Run, action: Action, target: str, sha: str) -> Approval | None:
    wanted = (ApprovalState.GRANTED, action, target, sha)
    return next(
        (a for a in approvals.of_run(tx, run.id) if (a.state, a.action, a.target, a.sha) == wanted), None
    )


def require(tx: Tx, run: Run, action: Action, target: str, sha: str) -> Approval:
    """The approval that allows exactly this, now."""
    approval = granted(tx, run, action, target, sha)
    if approval is None:
        raise Problem(f"Nobody has approved the {action} of {sha[:7]} for {target}.")
    if approval.expires_at <= now():
        raise Problem(f"The approval expired before the {action} could be done.")
    if len(approvers(tx, approval)) < rules.votes_needed(approval, teams.get(tx, run.team).settings):
        raise Problem("The approval no longer stands: someone's rights or the team's rules have changed.")
    return approval


def settle(tx: Tx, approval: Approval, state: ApprovalState, actor: str, **details: object) -> Approval:
    record(tx, approval, actor, f"approval_{state}", **details)
    return approvals.change(tx, approval, state=state)


def consume(tx: Tx, run: Run, action: Action, target: str, sha: str, actor: str) -> None:
    settle(tx, require(tx, run, action, target, sha), ApprovalState.CONSUMED, actor)


def void(tx: Tx, run: Run, reason: str) -> None:
    for approval in approvals.of_run(tx, run.id):
        if approval.state in _OPEN:
            settle(tx, approval, ApprovalState.VOID, Account.LEAD, reason=reason)


def subject(tx: Tx, approval: Approval) -> str:
    """The card, or for a request outside any run, its target."""
    return runs.get(tx, approval.run).card if approval.run else approval.target


def record(tx: Tx, approval: Approval, actor: str, kind: str, **details: object) -> None:
    bound = {
        "approval": approval.id,
        "action": approval.action,
        "target": approval.target,
        "commit": approval.sha,
    }
    if approval.run:
        evidence.for_run(tx, approval.run, actor, kind, bound | details)
    else:
        evidence.for_team(tx, approval.team, actor, kind, bound | details)
