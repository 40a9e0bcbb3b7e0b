"""What a vote does. A reaction and a typed command both end here."""

from agents.approval import requests, rules
from agents.engine import transitions
from agents.facts import Facts
from agents.messages.approvals import Counted, TeamKept
from agents.messages.post import Address, post
from agents.portfolio import disposal
from agents.record import decisions
from agents.teams import discard, people, teardown
from config.problem import Problem
from storage import approvals, cards, runs, teams
from storage.approvals import Action, Approval, ApprovalState, Choice, Vote
from storage.cards import Kind
from storage.database import Tx


def cast(tx: Tx, vote: Vote, reply_to: Address, has_model: bool) -> bool:
    """Returns whether the vote decided the request."""
    approval = approvals.get(tx, vote.approval)
    team = teams.get(tx, approval.team)
    rank = people.require(tx, vote.person, team.id, rules.rank_needed(approval), "decide this")
    _require_open(tx, approval, vote)
    if vote.choice.approves:
        if objection := rules.objection(approval, vote, rank, team.settings):
            raise Problem(objection)
    elif vote.choice is Choice.REVISE:
        require_revisable(tx, approval, has_model)
    approvals.add_vote(tx, vote)
    requests.record(tx, approval, vote.person, "vote", choice=vote.choice, note=vote.note, event=vote.event)
    if not vote.choice.approves:
        _turn_down(tx, approval, vote, reply_to)
        return True
    approvers, needed = requests.approvers(tx, approval), rules.votes_needed(approval, team.settings)
    if len(approvers) < needed:
        post(tx, reply_to, Counted(person=vote.person, have=len(approvers), needed=needed))
        return False
    _grant(tx, approval, vote, approvers, reply_to)
    return True


def _require_open(tx: Tx, approval: Approval, vote: Vote) -> None:
    subject = requests.subject(tx, approval)
    again = f"!retry {subject}" if approval.run else f"!{approval.action} {subject}"
    if approval.action is Action.AUTODISPOSE:
        again = "!autodispose"
    match approval.state:
        case ApprovalState.PENDING if vote.at < approval.expires_at:
            return
        case ApprovalState.PENDING | ApprovalState.EXPIRED:
            raise Problem(f"That request has expired. {again} asks again.")
        case ApprovalState.VOID:
            raise Problem(
                "That request is out of date: its commit was replaced or its run ended. See !approvals."
            )
        case ApprovalState.GRANTED | ApprovalState.CONSUMED | ApprovalState.REJECTED | ApprovalState.REVISED:
            last = approvals.votes(tx, approval.id)[-1]
            did = {Choice.REJECT: "rejected it", Choice.REVISE: "sent it back"}.get(
                last.choice, "approved it"
            )
            raise Problem(
                f"That request is already decided: {last.person} {did}. Your answer changed nothing."
            )


def require_revisable(tx: Tx, approval: Approval, has_model: bool) -> None:
    kind = cards.get(tx, requests.subject(tx, approval)).kind if approval.run else None
    if kind in (None, Kind.REVIEW, Kind.ROLLBACK):
        raise Problem("There is no patch to revise here. Approve or reject the request.")
    if kind is Kind.CHECK:
        raise Problem(
            "This is a person's branch, which the bots don't edit. Commit to it, and !check it again."
        )
    if not has_model:
        raise Problem(
            "Revising needs a model, and none is set. Commit your version to a branch, and !check it."
        )


def _grant(tx: Tx, approval: Approval, vote: Vote, approvers: tuple[str, ...], reply_to: Address) -> None:
    approval = requests.settle(tx, approval, ApprovalState.GRANTED, vote.person, by=approvers)
    _log(tx, approval, vote, "Approved despite suspect findings" if approval.suspect else "Approved")
    if approval.run:
        transitions.resume(tx, runs.get(tx, approval.run))
        return
    requests.settle(tx, approval, ApprovalState.CONSUMED, vote.person)
    if approval.action is Action.DISCARD:
        discard.begin(tx, approval, vote.person, reply_to)
    elif approval.action is Action.AUTODISPOSE:
        disposal.confirmed(tx, teams.get(tx, approval.team), vote.person, reply_to)
    else:
        teardown.begin(tx, teams.get(tx, approval.team), vote.person, reply_to)


def _turn_down(tx: Tx, approval: Approval, vote: Vote, reply_to: Address) -> None:
    revising = vote.choice is Choice.REVISE
    requests.settle(tx, approval, ApprovalState.REVISED if revising else ApprovalState.REJECTED, vote.person)
    _log(tx, approval, vote, "Sent back" if revising else "Rejected")
    if approval.run is None:
        post(tx, reply_to, TeamKept(team=approval.target))
        return
    run = runs.get(tx, approval.run)
    why = f": {vote.note}" if vote.note else "."
    reason = f"{vote.person} {'asks for a revision' if revising else 'rejected the change'}{why}"
    run = runs.annotate(tx, run.id, facts=Facts.of(run).but(failure=reason))
    if revising:
        transitions.resume(tx, run, turns={})
    else:
        transitions.cancel(tx, run, vote.person, reason)


def _log(tx: Tx, approval: Approval, vote: Vote, verb: str) -> None:
    what = f"{verb}: the {approval.action} of {requests.subject(tx, approval)}."
    grounds = f"Commit {approval.sha[:7]} for {approval.target}." if approval.sha else ""
    decisions.add(tx, approval.team, vote.person, f"{what} {vote.note}".strip(), grounds)
