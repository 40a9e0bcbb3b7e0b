"""A pending approval as the console shows it, and the form that decides it."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from agents.approval import requests, rules, voting
from agents.messages.post import Address, in_room, post
from agents.teams import people
from bot.commands.console import VotedInConsole
from bot.commands.deciding import cast, has_coder
from bot.web.console.visit import Visit, missing, number
from bot.wording.text import Text, link, text
from config.accounts import Account
from config.problem import Problem
from storage import history, outbox, teams
from storage.approvals import Approval, Choice, Vote
from storage.database import now

_LONGEST_NOTE = 10_000


@dataclass(frozen=True)
class Ballot:
    approval: Approval
    approvers: tuple[str, ...]
    needed: int
    in_chat: Text
    # What this person could choose, and why approving is not among it.
    choices: tuple[Choice, ...]
    objection: str


def ballot(visit: Visit, approval: Approval) -> Ballot:
    """The buttons only foretell the rules. `voting.cast` applies them."""
    tx, settings = visit.tx, teams.get(visit.tx, approval.team).settings
    rank, approvers = people.rank_of(tx, visit.person, approval.team), requests.approvers(tx, approval)
    yes = Choice.APPROVE_ANYWAY if approval.suspect else Choice.APPROVE
    choices: tuple[Choice, ...] = ()
    if rank < (needed := rules.rank_needed(approval)):
        objection = f"Only {needed.name.lower()}s can decide this."
    else:
        objection = rules.objection(approval, _vote(visit, approval, yes, ""), rank, settings) or ""
        objection = objection or "You have approved it." * (visit.person in approvers)
        choices = (*[yes] * (not objection), *[Choice.REVISE] * _revisable(visit, approval), Choice.REJECT)
    letter = outbox.marked(tx, requests.marker_of(approval.id))
    return Ballot(
        approval=approval,
        approvers=approvers,
        needed=rules.votes_needed(approval, settings),
        in_chat=link("Open the request in chat", letter.room, letter.event) if letter else text(""),
        choices=choices,
        objection=objection,
    )


def decide(visit: Visit, request: Request, fields: Mapping[str, str]) -> Response:
    tx = visit.tx
    approval = history.approval(tx, number(request.path_params["id"]))
    if not (approval and visit.sees(approval.team)):
        raise missing()
    if fields.get("commit", "") != approval.sha:
        raise Problem("That request is for another commit than the page showed. Reload the page.")
    if fields.get("choice") not in list(Choice):
        raise HTTPException(400, f"The choice is one of: {', '.join(Choice)}.")
    choice, note = Choice(fields["choice"]), fields.get("note", "").replace("\r\n", "\n").strip()
    if choice is Choice.REVISE and not note:
        raise Problem("Write what to change, then send it back.")
    if choice.approves and note:
        raise Problem(
            "Nothing was approved, since an approval takes no note. Clear it, or send the patch back."
        )
    if len(note) > _LONGEST_NOTE:
        raise Problem(f"A note has at most {_LONGEST_NOTE:,} characters. Shorten it.")
    thread = in_room(approval.team, Account.ADMIN)
    if letter := outbox.marked(tx, requests.marker_of(approval.id)):
        thread = Address(account=letter.account, place=letter.place, thread=letter.thread)
    post(tx, thread, VotedInConsole(person=visit.person, choice=choice, note=note))
    cast(tx, _vote(visit, approval, choice, note), thread, visit.installation.settings)
    back = f"/runs/{approval.run}" if approval.run else f"/teams/{teams.get(tx, approval.team).name}"
    return RedirectResponse(back, 303)


def _vote(visit: Visit, approval: Approval, choice: Choice, note: str) -> Vote:
    """No device of the person's encrypted it, so a team with `approve_with: reply` won't count it."""
    return Vote(
        approval=approval.id,
        person=visit.person,
        choice=choice,
        note=note,
        event="console",
        encrypted=False,
        at=now(),
    )


def _revisable(visit: Visit, approval: Approval) -> bool:
    try:
        voting.require_revisable(
            visit.tx, approval, has_coder(visit.tx, approval, visit.installation.settings)
        )
    except Problem:
        return False
    return True
