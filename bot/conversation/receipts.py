"""What follows when a letter has been delivered, has come back through sync, or can't be delivered."""

import logging

from agents.engine import transitions
from agents.messages.post import Message, Priority, message_in
from agents.messages.rooms import InvitePerson, JoinRoom, OpenRoom, OpenTeamRoom, RemovePerson
from agents.messages.runs import Dispatch, Summary
from agents.teams import people, spinup
from bot.matrix.events import Echo
from config.problem import Problem
from storage import evidence, marks, outbox, rooms, runs, teams
from storage.database import Tx
from storage.outbox import Letter, LetterState
from storage.teams import TeamState


def installation(tx: Tx) -> str:
    """Starts each marker that is sent, because another home may use the same accounts."""
    return f"{marks.get(tx, 'installation')}."


def delivered(tx: Tx, marker: str, room: str, event: str | None) -> None:
    letter = outbox.marked(tx, marker)
    if letter is None or letter.state is not LetterState.WAITING:
        return
    kind = Message.named(letter.type)
    if letter.priority == Priority.PROGRESS:
        outbox.remove(tx, letter)
        return
    outbox.settle(tx, letter, LetterState.SENT, room, event)
    if issubclass(kind, OpenRoom):
        _room_exists(tx, letter, room)
    elif kind is Dispatch and letter.run and event:
        transitions.dispatched(tx, runs.get(tx, letter.run), event)
    elif kind is Summary and letter.run:
        published = {"room": room, "event": event, "head": letter.payload["message"]["head"]}
        evidence.for_run(tx, letter.run, letter.account, "proof_publication", published)


def echoed(tx: Tx, echo: Echo) -> None:
    """An echo comes before any answer to its event, even if a crash lost the homeserver's own reply."""
    prefix = installation(tx)
    letter = outbox.stamped(tx, echo.marker.removeprefix(prefix)) if echo.marker.startswith(prefix) else None
    if letter is None:
        return
    if issubclass(Message.named(letter.type), OpenRoom):
        # The letter stays until the room is furnished, but people may already be writing in it.
        _room_exists(tx, letter, echo.room)
        return
    delivered(tx, letter.marker, echo.room, echo.event_id)
    if Message.named(letter.type).kind == "approval":
        outbox.mark_heard(tx, letter, echo.at_ms)


def delayed(tx: Tx) -> None:
    for letter in outbox.waiting_for(tx, rooms.DISPATCH):
        if letter.run:
            transitions.out_of_reach(tx, runs.get(tx, letter.run))


def refused(tx: Tx, letter: Letter, problem: Problem) -> None:
    logging.getLogger("patchroom").error(
        "%s for %s was not delivered: %s", letter.type, letter.place, problem
    )
    kind, team = Message.named(letter.type), rooms.team_at(letter.place)
    if issubclass(kind, OpenRoom) and rooms.room_of(tx, letter.place):
        outbox.settle(tx, letter, LetterState.FAILED, None, None)
        return
    for lost in outbox.waiting_for(tx, letter.place) if issubclass(kind, OpenRoom) else [letter]:
        if outbox.marked(tx, lost.marker):
            outbox.settle(tx, lost, LetterState.FAILED, None, None)
        if lost.type == Dispatch.__name__ and lost.run and not (run := runs.get(tx, lost.run)).ended_at:
            transitions.block(tx, run, Problem(f"The admin could not reach the manager. {problem}"))
    if team and kind is OpenTeamRoom:
        spinup.room_refused(tx, teams.get(tx, team), problem)
    elif team and (found := teams.get(tx, team)).state is TeamState.OPEN:
        people.tell_owners(tx, f"{_failed_to(message_in(letter))} the room of {found.name}. {problem}")


def _failed_to(message: Message) -> str:
    match message:
        case InvitePerson():
            return f"I couldn't invite {message.person} to"
        case RemovePerson():
            return f"I couldn't remove {message.person} from"
        case JoinRoom():
            return "A bot can't get into"
    return "A message did not reach"


def _room_exists(tx: Tx, letter: Letter, room: str) -> None:
    if letter.state is LetterState.WAITING:
        rooms.bind(tx, letter.place, room)
        if (id := rooms.team_at(letter.place)) and (team := teams.get(tx, id)).state is TeamState.OPENING:
            spinup.room_opened(tx, team, room)
