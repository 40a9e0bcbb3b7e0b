"""What people's messages and reactions do."""

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from agents import board
from agents.approval import requests
from agents.github import offers
from agents.jobs.channel import Remark
from agents.manager.messages import Confirm
from agents.messages.post import Address, Message, post
from agents.messages.rooms import Notice
from agents.teams import people
from agents.teams.questions import AskRole
from bot.commands.deciding import describe
from bot.commands.declaration import DECLARED, Call, Installation
from bot.commands.invoke import invoke
from bot.commands.replies import PendingList
from bot.commands.words import Words, split_command
from bot.conversation import confirmations, intent, talk
from bot.matrix.events import Event, Reacted, Said, Unreadable
from config import log
from config.accounts import Account
from config.problem import Problem, as_problem
from storage import approvals, cards, outbox, rooms, runs, teams
from storage.approvals import Approval, ApprovalState
from storage.database import Tx
from storage.grants import Rank
from storage.outbox import Letter
from storage.teams import Team


def said(tx: Tx, installation: Installation, event: Said) -> None:
    place = rooms.place_of(tx, event.room)
    if place is None and people.rank_of(tx, event.sender, None) is Rank.STRANGER:
        return
    root, replied = _ours(tx, event, event.thread), _ours(tx, event, event.reply_to)
    reply_to = _answering(tx, event, root.marker if root else event.thread).but(target=event.event_id)
    call = _call(
        tx,
        installation,
        event,
        reply_to,
        replied if replied and (replied.run or replied.approval) else root,
        event.encrypted,
    )
    meant = intent.of_message(
        event.text,
        replies_to_request=bool(replied and replied.approval),
        in_thread=bool(call.run or call.approval),
        request_open=bool(call.approval or _pending(tx, call.run)),
    )
    # In a room that isn't ours, an unknown command may be another bot's.
    if meant and (place not in (None, event.room) or meant[0] in DECLARED):
        if event.edit:
            _answer(call, Notice(text="An edit changes nothing. Send it again as a new message."))
        elif event.in_clear:
            _answer(
                call,
                Notice(
                    text="This room is encrypted and that message wasn't, so I ignored it. "
                    "Send it from a client that encrypts."
                ),
            )
        else:
            _run(replace(call, bare=not split_command(event.text)), *meant)
    elif not (event.edit or event.in_clear):
        if place and rooms.person_at(place):
            _attempt(call, partial(_told_manager, call, event, replied or root))
        else:
            _chatted(call, event)


def reacted(tx: Tx, installation: Installation, event: Reacted) -> None:
    letter, name = _ours(tx, event, event.target), intent.of_reaction(event.key)
    if letter and (typed := offers.chosen(tx, letter.marker, event.key)) and (meant := split_command(typed)):
        _run(_call(tx, installation, event, _answering(tx, event, None), letter, False), *meant, named=True)
        return
    if not (letter and name):
        return
    thread = letter.thread or (letter.marker if letter.type == "LiveCard" else None)
    call = _call(tx, installation, event, _answering(tx, event, thread), letter, encrypted=False)
    if letter.type == Confirm.__name__:
        _attempt(call, partial(confirmations.answer, call, letter.marker, name == "approve"), named=True)
    elif call.approval:
        # A second emoji from someone who has approved is no news.
        if name == "reject" or event.sender not in requests.approvers(tx, approvals.get(tx, call.approval)):
            _run(call, name, "", named=True)
    elif letter.type in ("LiveCard", "Reminder") and (pending := _pending(tx, call.run)):
        pointer = PendingList(pending=(describe(tx, pending),), total=1)
        post(tx, call.reply_to, pointer, marker=f"pointer-{pending.id}-{event.sender}")


def unreadable(tx: Tx, event: Unreadable) -> None:
    if rooms.place_of(tx, event.room):
        notice = Notice(
            text=f"I couldn't decrypt this message from {event.sender}: its key never came. If it was "
            "for me, send it again. If that fails too, let your client share keys with unverified devices."
        )
        post(tx, _answering(tx, event, None).but(target=event.event_id), notice)


def _run(call: Call, name: str, typed: str, named: bool = False) -> None:
    def carry_out() -> None:
        reply = invoke(call, name, typed) or ()
        for message in reply if isinstance(reply, tuple) else (reply,):
            _answer(call, message)

    _attempt(call, carry_out, named)


def _attempt(call: Call, act: Callable[[], None], named: bool = False) -> None:
    """A refusal undoes whatever the act had begun. After a reaction, it has to say whom it answers."""
    with log.about(team=call.team.name if call.team else "", card=call.card.id if call.card else ""):
        if failure := call.tx.attempt(act):
            _answer(call, Notice(text=f"{call.person}: " * named + str(as_problem(failure))))


def _ask(call: Call, team: Team, role: Account, text: str) -> None:
    people.require(call.tx, call.person, team.id, Rank.MEMBER, "ask the team")
    board.require_open(team)
    named = (cards.find(call.tx, id) for id in re.findall(rf"{re.escape(team.name)}-\d+", text.lower())[:1])
    card = next((card for card in named if card and card.team == team.id), None)
    about = run.id if card and (run := runs.last(call.tx, card.id)) else call.run
    question = Remark(person=call.person, text=text)
    AskRole(reply_to=call.reply_to.but(account=role), question=question, about=about).send(call.tx, team)


def _chatted(call: Call, event: Said) -> None:
    tx = call.tx
    if call.team and (role := intent.role_asked(event.text, call.installation.bots)):
        _attempt(call, partial(_ask, call, call.team, role, event.text))
    elif call.card and people.rank_of(tx, call.person, call.card.team) >= Rank.MEMBER:
        board.steer(tx, runs.latest(tx, call.card.id), call.person, event.text)
        if call.approval and _pending(tx, call.run):
            _answer(
                call,
                Notice(text="That decides nothing. Reply approve, reject, or revise and what to change."),
            )
    elif call.team and intent.sounds_like_a_decision(event.text):
        _point_to_request(call, call.team)


def _point_to_request(call: Call, team: Team) -> None:
    """Some clients show a thread's messages in the room, so people answer a request there."""
    pending = approvals.pending(call.tx, team.id)
    if pending and people.rank_of(call.tx, call.person, team.id) >= Rank.MAINTAINER:
        newest = max(pending, key=lambda approval: approval.id)
        notice = Notice(
            text=f"That decides nothing here. Reply to the request for {describe(call.tx, newest).subject}, "
            "or react on it. !approvals links to it."
        )
        post(call.tx, call.reply_to, notice, marker=f"misplaced-{newest.id}-{call.person}")


def _told_manager(call: Call, event: Said, answers: Letter | None) -> None:
    tx, text = call.tx, event.text
    if people.rank_of(tx, call.person, None) is Rank.STRANGER or not text.strip():
        return
    if answers:
        question = answers.marker if answers.type == Confirm.__name__ else None
    else:
        question = confirmations.last_asked(tx, call.person, event.room, event.at_ms)
    if question and (yes := intent.yes_or_no(text)) is not None:
        confirmations.answer(call, question, yes)
    elif not call.installation.settings.model and (word := Words(text).peek()) in DECLARED:
        raise Problem(f"With no model I only read commands, which start with ! or /. Did you mean !{word}?")
    else:
        talk.hear(call, event.room, text)


def _answer(call: Call, message: Message) -> None:
    post(call.tx, call.reply_to, message, run=runs.get(call.tx, call.run) if call.run else None)


def _ours(tx: Tx, event: Event, id: str | None) -> Letter | None:
    letter = outbox.sent_as(tx, id) if id else None
    return letter if letter and letter.room == event.room else None


def _answering(tx: Tx, event: Event, thread: str | None) -> Address:
    place = rooms.place_of(tx, event.room)
    return Address(
        # With a single account, the admin's listener hears the manager's DMs too.
        account=Account.MANAGER if place and rooms.person_at(place) else event.heard_by,
        place=place if place and rooms.team_at(place) else event.room,
        thread=thread,
    )


def _call(
    tx: Tx, installation: Installation, event: Event, reply_to: Address, about: Letter | None, encrypted: bool
) -> Call:
    team, run = rooms.team_at(reply_to.place), about.run if about else None
    return Call(
        tx=tx,
        installation=installation,
        person=event.sender,
        event=event.event_id,
        sent_at=event.at_ms,
        encrypted=encrypted,
        reply_to=reply_to,
        team=teams.get(tx, team) if team else None,
        card=cards.get(tx, runs.get(tx, run).card) if run else None,
        run=run,
        approval=about.approval if about else None,
    )


def _pending(tx: Tx, run: int | None) -> Approval | None:
    asked = approvals.of_run(tx, run) if run else ()
    return next((approval for approval in asked if approval.state is ApprovalState.PENDING), None)
