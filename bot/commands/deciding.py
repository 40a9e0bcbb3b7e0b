"""Commands that answer a request for approval."""

import math

from agents.approval import requests, rules, voting
from agents.facts import Facts
from agents.messages.post import Address
from agents.teams import people
from bot.commands.declaration import Call, Reply, Rest, command
from bot.commands.replies import MOST_SHOWN, Pending, PendingList, Voted
from config.graph import Member
from config.problem import Problem
from config.settings import Settings
from storage import approvals, cards, outbox, runs, teams
from storage.approvals import Action, Approval, Choice, Vote
from storage.cards import Card
from storage.database import Tx, now
from storage.grants import Rank
from storage.outbox import LetterState

_GROUP = "Deciding"


@command(_GROUP, Rank.MAINTAINER)
def approve(call: Call, card: Card | None, anyway: str = "") -> Reply:
    """Approves a request, as 👍 or ✅ on it does.

    As a reply to the request, or in its thread, it needs no `!`. Only `approve anyway` merges a suspect
    change.
    """
    if anyway.lower().rstrip(".!") not in ("", "anyway"):
        raise Problem("Nothing was approved. Write just approve, or approve anyway, with no other words.")
    return _vote(call, card, Choice.APPROVE_ANYWAY if anyway else Choice.APPROVE, "")


@command(_GROUP, Rank.MAINTAINER)
def reject(call: Call, card: Card | None, why: Rest = "") -> Reply:
    """Rejects a request and ends its run, as 👎 or ❌ on it does."""
    return _vote(call, card, Choice.REJECT, why)


@command(_GROUP, Rank.MAINTAINER)
def revise(call: Call, card: Card | None, what: Rest) -> Reply:
    """Sends the patch back to the coder, with what to change."""
    return _vote(call, card, Choice.REVISE, what)


@command(_GROUP, Rank.GUEST)
def approvals_(call: Call) -> Reply:
    """Lists the requests that wait for you."""
    tx = call.tx
    mine = [
        a for a in approvals.pending(tx, call.team.id if call.team else None) if waits_for(tx, a, call.person)
    ]
    return PendingList(pending=tuple(describe(tx, a) for a in mine[:MOST_SHOWN]), total=len(mine))


def describe(tx: Tx, approval: Approval) -> Pending:
    run = runs.get(tx, approval.run) if approval.run else None
    proof = Facts.of(run).proof if run and approval.action is Action.MERGE else None
    letter = outbox.marked(tx, requests.marker_of(approval.id))
    return Pending(
        subject=requests.subject(tx, approval),
        title=cards.get(tx, run.card).title if run else "",
        action=approval.action,
        commit=approval.sha,
        verdict=proof.verdict if proof else None,
        seconds_left=(approval.expires_at - now()) // 1000,
        room=letter.room if letter else None,
        event=letter.event if letter else None,
    )


def waits_for(tx: Tx, approval: Approval, person: str) -> bool:
    rank, settings = people.rank_of(tx, person, approval.team), teams.get(tx, approval.team).settings
    return rules.may_approve(approval, person, rank, settings) and person not in requests.approvers(
        tx, approval
    )


def asked_at(tx: Tx, place: str) -> list[int]:
    """The open requests there that belong to no run, such as a teardown's."""
    letters = {a.id: outbox.marked(tx, requests.marker_of(a.id)) for a in approvals.pending(tx) if not a.run}
    return [id for id, letter in letters.items() if letter and letter.place == place]


def has_coder(tx: Tx, approval: Approval, settings: Settings) -> bool:
    fixer = runs.get(tx, approval.run).graph.nodes.get(Member.FIXER) if approval.run else None
    return bool((fixer and fixer.outside) or teams.get(tx, approval.team).models.over(settings).rungs())


def cast(tx: Tx, vote: Vote, reply_to: Address, settings: Settings) -> bool:
    """For chat and the console. A fault in the team's model settings stands only in the way of a revise."""
    revising = vote.choice is Choice.REVISE
    vote = vote.but(note=tx.redactor.text(vote.note))
    return voting.cast(
        tx, vote, reply_to, revising and has_coder(tx, approvals.get(tx, vote.approval), settings)
    )


def _vote(call: Call, card: Card | None, choice: Choice, note: str) -> Reply:
    approval = _meant(call, card)
    if approval.id != call.approval:
        _require_seen(call, approval)
    vote = Vote(
        approval=approval.id,
        person=call.person,
        choice=choice,
        note=note,
        event=call.event,
        encrypted=call.encrypted,
        at=now(),
    )
    decided = cast(call.tx, vote, call.reply_to, call.installation.settings)
    # In the thread, what happens next is the answer.
    return Voted(subject=card.id) if decided and card and card != call.card else None


def _require_seen(call: Call, approval: Approval) -> None:
    """A message that is no reply may have crossed with the request, or have waited for its key."""
    letter = outbox.marked(call.tx, requests.marker_of(approval.id))
    if letter and letter.state is not LetterState.FAILED and call.sent_at < (letter.heard_at or math.inf):
        raise Problem("You sent that before the request appeared. Read the request, then answer it.")


def _meant(call: Call, card: Card | None) -> Approval:
    """A merge is never guessed at: it takes a reply, its thread or its card's name."""
    tx = call.tx
    if call.approval and card == call.card:
        return approvals.get(tx, call.approval)
    if card:
        run = call.run if call.run and card == call.card else runs.latest(tx, card.id).id
        if asked := approvals.of_run(tx, run):
            return asked[-1]
        raise Problem(f"{card.id} has no request for approval. !status {card.id} says where it stands.")
    if len(here := asked_at(tx, call.reply_to.place)) == 1:
        return approvals.get(tx, here[0])
    waiting = [a.run for a in approvals.pending(tx, call.team.id) if a.run] if call.team else []
    example = f", as in {runs.get(tx, waiting[-1]).card}" if waiting else ""
    raise Problem(
        f"Say which request: reply to it, or name its card{example}. !approvals lists what waits for you."
    )
