"""Puts a command to the person in whose name a model or a program wants to run it."""

from agents.manager.messages import Confirm, NotRun
from agents.messages.approvals import Seed
from agents.messages.post import Address, post
from config.problem import Problem
from storage import confirmations, rooms
from storage.confirmations import Confirmation, ConfirmationState
from storage.database import Tx

EXPIRY = 600
_PREFIX = "confirm-"
_MOST_OPEN = 10
# The person must be shown all of it.
_LONGEST = 4000


def ask(tx: Tx, confirmation: Confirmation, summary: str) -> Confirmation:
    if len(confirmation.command) > _LONGEST:
        raise Problem(f"A command of over {_LONGEST:,} characters can't be confirmed. Type it in chat.")
    if len(confirmations.open_for(tx, confirmation.person)) >= _MOST_OPEN:
        raise Problem(f"{_MOST_OPEN} commands wait for confirmation in the manager's DM. Answer those first.")
    confirmation, to = confirmations.add(tx, confirmation), Address(**confirmation.reply_to)
    question = Confirm(
        people=(confirmation.person,),
        command=confirmation.command,
        summary=summary,
        seconds=EXPIRY,
        from_outside=rooms.person_at(to.place) is not None,
    )
    post(tx, to, question, marker=marker_of(confirmation))
    for key in ("👍", "👎"):
        post(tx, to.but(target=marker_of(confirmation)), Seed(key=key))
    return confirmation


def decline(tx: Tx, confirmation: Confirmation, why: str) -> None:
    confirmations.update(tx, confirmation.id, state=ConfirmationState.DECLINED)
    post(tx, Address(**confirmation.reply_to), NotRun(command=confirmation.command, why=why))


def marker_of(confirmation: Confirmation) -> str:
    return f"{_PREFIX}{confirmation.id}"


def asked_by(tx: Tx, marker: str) -> Confirmation | None:
    return confirmations.find(tx, int(marker.removeprefix(_PREFIX))) if marker.startswith(_PREFIX) else None
