"""Runs the commands that the manager's model asks for, one at a time, and notes what it may read of each."""

from agents.manager import confirming
from agents.manager.messages import NotRun, Ran
from agents.messages.post import Address, post
from agents.messages.rooms import Notice
from agents.messages.runs import Started
from bot.commands import tools
from bot.commands.declaration import Call, Command, Installation, declared
from bot.commands.tools import Outcome
from config.accounts import Account
from config.problem import Problem, as_problem
from storage import calls, confirmations, talks
from storage.confirmations import ConfirmationState
from storage.database import Tx, now
from storage.talks import Order, Talk

# How long a command's background work, such as a clone, is waited for.
PATIENCE = 900
_SUMMARIES = {"status", "cost", "approvals", "settings", "help"}


def address_of(talk: Talk) -> Address:
    return Address(account=Account.MANAGER, place=talk.room, thread=talk.thread, target=talk.event)


def start_next(tx: Tx, installation: Installation, talk: Talk) -> None:
    order, to = _next(talk), address_of(talk)
    shown = f"!{order.name[:60]}"

    def start() -> None:
        nonlocal shown
        if order.arguments is None:
            raise Problem("The arguments are not a JSON object.")
        listened = to.but(call=calls.listen(tx, confirming.EXPIRY + PATIENCE, quiet=False))
        call = Call(tx, installation, talk.person, talk.event, now(), False, listened, by_tool=True)
        arguments = tools.checked(call, order.name, order.arguments)
        shown = tools.spelled(order.name, arguments)
        if not declared(order.name).read_only and any(
            o.command == shown and not o.failed for o in talk.orders
        ):
            raise Problem("That has already been run for this message.")
        if not (confirmation := tools.put_to_person(call, order.name, order.arguments, arguments)):
            post(tx, to, Ran(command=shown))
            tools.run(call, order.name, arguments)
        _note(tx, talk, order.but(command=shown))
        deadline = (confirmation.expires_at if confirmation else now()) + 1000 * PATIENCE
        waits = {"call": listened.call, "confirmation": confirmation and confirmation.id}
        talks.update(tx, talk.id, wake_at=deadline, **waits)

    if failure := tx.attempt(start):
        refusal = str(as_problem(failure))
        post(tx, to, Ran(command=shown, refusal=refusal))
        _note(tx, talk, order.but(command=shown, result=refusal, failed=True))


def follow(tx: Tx, talk: Talk) -> int | str | None:
    """Gives the time until which the order under way is waited for, or why the talk ends with it."""
    assert talk.call
    order = _next(talk)
    if talk.confirmation:
        asked = confirmations.find(tx, talk.confirmation)
        if asked and asked.is_open:
            return asked.expires_at
        if asked and asked.state is ConfirmationState.PENDING:
            confirming.decline(tx, asked, "It wasn't confirmed in time.")
        if not (asked and asked.state is ConfirmationState.CONFIRMED):
            _note(tx, talk, order.but(result="It was put to the person, and not run.", failed=True))
            for later in (o for o in talk.orders if o.result is None and o is not order):
                post(
                    tx, address_of(talk), NotRun(command=f"!{later.name[:60]}", why="It was to follow that.")
                )
            return "Nothing more was run."
    if now() < talk.wake_at and calls.is_owed(tx, talk.call):
        return talk.wake_at
    outcome = tools.collect(tx, talk.call)
    result = _readable(declared(order.name), outcome)
    _note(tx, talk, order.but(result=result, failed=outcome.failed or not outcome.finished))
    talks.update(tx, talk.id, call=None, confirmation=None, wake_at=0)
    return None


def _readable(command: Command, outcome: Outcome) -> str:
    """The model sees the portfolio and summaries. Boards, diffs and logs are for the person's eyes."""
    if not outcome.finished:
        return "It is still under way, so don't run it again. The person will be told how it ends."
    whole = command.group == "Portfolio" or command.name in _SUMMARIES
    seen = tuple(
        message
        for message in outcome.messages
        if (whole or isinstance(message, Notice | Started)) and message.kind != "approval"
    )
    told = Outcome(seen).text.plain
    if outcome.awaits_approval:
        return f"The person has been asked for an approval, which is still to come.\n{told}"
    return told or "Done. The person has been shown the answer."


def _next(talk: Talk) -> Order:
    return next(order for order in talk.turns[-1].orders if order.result is None)


def _note(tx: Tx, talk: Talk, changed: Order) -> None:
    """What follows a failed order may rest on it, as a dispatch rests on its spin-up, and so is skipped."""
    *earlier, turn = talk.turns
    at = turn.orders.index(_next(talk))
    rest = turn.orders[at + 1 :]
    if changed.failed:
        rest = tuple(
            order.but(result="Skipped, since a call before it failed.", failed=True) for order in rest
        )
    talks.update(tx, talk.id, turns=(*earlier, turn.but(orders=(*turn.orders[:at], changed, *rest))))
