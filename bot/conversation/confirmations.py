"""A person's yes or no to a command that was put to them. No model has a part in it."""

import math
from dataclasses import replace

from agents.manager import confirming
from agents.manager.messages import Ran
from agents.messages.post import Address, post
from bot.commands import tools
from bot.commands.declaration import Call
from config.problem import Problem, as_problem
from storage import confirmations, outbox, talks
from storage.confirmations import Confirmation, ConfirmationState
from storage.database import Tx


def answer(call: Call, marker: str, yes: bool) -> None:
    """`marker` is that of the question."""
    tx, confirmation = call.tx, confirming.asked_by(call.tx, marker)
    if confirmation and call.person != confirmation.person:
        raise Problem(f"Only {confirmation.person} can answer that.")
    if confirmation and confirmation.state is ConfirmationState.CONFIRMED:
        if yes:
            return
        raise Problem("That was already confirmed, so your answer changed nothing.")
    if not (confirmation and confirmation.is_open):
        raise Problem("That question is closed, and nothing was run. Ask again, or type the command.")
    if not yes:
        confirming.decline(tx, confirmation, "You said no.")
        return
    asked = replace(call, reply_to=Address(**confirmation.reply_to), by_tool=True)
    if failure := tx.attempt(lambda: _run(asked, confirmation)):
        confirming.decline(tx, confirmation, str(as_problem(failure)))


def last_asked(tx: Tx, person: str, room: str, sent_at: int) -> str | None:
    """The question that a bare yes or no answers: the manager's own, if the person can have seen it."""
    for talk in talks.unanswered(tx, person)[:1]:
        confirmation = confirmations.find(tx, talk.confirmation or 0)
        letter = confirmation and outbox.marked(tx, confirming.marker_of(confirmation))
        if letter and talk.room == room and sent_at >= (letter.heard_at or math.inf):
            return letter.marker
    return None


def _run(call: Call, confirmation: Confirmation) -> None:
    arguments = tools.checked(call, confirmation.name, confirmation.arguments)
    if tools.teams_in(arguments) != confirmation.teams:
        raise Problem("That name is now another team's.")
    confirmations.update(call.tx, confirmation.id, state=ConfirmationState.CONFIRMED)
    post(call.tx, call.reply_to, Ran(command=confirmation.command))
    tools.run(call, confirmation.name, arguments)
