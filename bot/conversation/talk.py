"""People's plain words to the manager: its model picks commands, and they are run here.

Each move of a talk is one transaction, and a command commits with the record that it ran. So after a crash
the talk goes on from where it was, and at worst one model request is made again.
"""

import asyncio

from agents.engine.crew import Crew, retry_at
from agents.jobs.manager import Think
from agents.manager import allowance, confirming
from agents.manager.messages import Spoke
from agents.manager.situation import Situation, situation_of
from agents.messages.post import Message, post
from agents.messages.rooms import Notice
from agents.teams import people
from bot.commands.deciding import asked_at
from bot.commands.declaration import Call, Installation
from bot.commands.tools import tools
from bot.conversation import intent, orders
from bot.wording.phrases import count
from config.problem import Problem, Transient, as_problem
from storage import calls, confirmations, talks
from storage.database import Tx, now
from storage.grants import Rank
from storage.talks import Talk, Turn

LONGEST_MESSAGE = 20_000
MOST_WAITING = 10
MOST_ORDERS = 30
_LONGEST_ANSWER = 3000
_RETRIES = 2
_LONGEST_RETRY = 30_000
_BY_HAND = "Commands that start with ! still work, and !help lists them."


def hear(call: Call, room: str, text: str) -> None:
    tx = call.tx
    if intent.yes_or_no(text) is not None and asked_at(tx, call.reply_to.place):
        raise Problem("That decides nothing here. React on the request, or send !approve or !reject.")
    _require_allowed(tx, call.installation, call.person)
    if len(text) > LONGEST_MESSAGE:
        raise Problem(f"I read up to {LONGEST_MESSAGE:,} characters. Give a long report to !fix TEAM TEXT.")
    waiting = talks.unanswered(tx, call.person)
    if len(waiting) >= MOST_WAITING:
        raise Problem(f"I'm still on your last {MOST_WAITING} messages. Send this one again after those.")
    for talk in waiting:
        if (asked := confirmations.find(tx, talk.confirmation or 0)) and asked.is_open:
            confirming.decline(tx, asked, "You wrote something else before you had confirmed it.")
    said = tx.redactor.text(text)
    talks.add(
        tx, Talk(person=call.person, room=room, event=call.event, thread=call.reply_to.thread, text=said)
    )


async def run_talks(crew: Crew, installation: Installation) -> None:
    """One person's messages are taken in order, and different people's side by side."""
    tasks: dict[int, asyncio.Task[None]] = {}
    with crew.db.watch("talks") as watch:
        async with asyncio.TaskGroup() as group:
            while True:
                tasks = {id: task for id, task in tasks.items() if not task.done()}
                for id in await crew.db.read(talks.first_of_each):
                    if id not in tasks:
                        tasks[id] = group.create_task(_see_through(crew, installation, id))
                await watch.changed()


async def _see_through(crew: Crew, installation: Installation, id: int) -> None:
    db = crew.db
    with db.watch("talks", "errands", "answers", "confirmations") as watch:
        while True:
            try:
                match move := await db.write(_advance, installation, id):
                    case Think():
                        await db.write(
                            _thought, id, await crew.pool.run(None, move, allowance.ManagersMeter(db))
                        )
                    case int():
                        await watch.changed(move)
                    case None:
                        return
            except Exception as error:
                await db.write(_stumbled, id, as_problem(error))


def _advance(tx: Tx, installation: Installation, id: int) -> Think | int | None:
    """Gives the model's next request, or the time to look again, or None when the talk is over."""
    talk = talks.get(tx, id)
    if talk.ended_at:
        return None
    if talk.call:
        match orders.follow(tx, talk):
            case int(until):
                return until
            case str(why):
                _end(tx, talk, None, why)
        return 0
    if talk.wake_at > now():
        return talk.wake_at
    _require_allowed(tx, installation, talk.person)
    if any(order.result is None for order in talk.orders):
        orders.start_next(tx, installation, talk)
        return 0
    settings = installation.settings
    if len(talk.turns) >= settings.manager.turns:
        raise Problem(
            f"I stopped after {count(len(talk.turns), 'turn')} of the model. Say what is left to do."
        )
    if key := allowance.limit_reached(tx, settings.manager):
        raise Problem(
            f"I have used today's manager.{key}, which an owner can raise in patchroom.yaml. "
            f"It starts anew at midnight UTC. {_BY_HAND}"
        )
    if talk.situation is None:
        talk = talks.update(tx, id, situation=situation_of(tx, settings, talk))
    return Think(
        situation=Situation.model_validate(talk.situation),
        text=talk.text,
        turns=talk.turns,
        tools=tools(people.rank_of(tx, talk.person, None)),
    )


def _require_allowed(tx: Tx, installation: Installation, person: str) -> None:
    people.require(tx, person, None, Rank.MEMBER, "talk to the manager")
    if not installation.settings.model:
        raise Problem(
            "With no model I only read commands, such as !spinup NAME REPO or !rollup; !help lists them. "
            "To talk to me in plain words, set `model` in patchroom.yaml and restart."
        )
    if allowance.is_paused(tx):
        raise Problem(f"Everything is paused, my own model too, until someone sends !resume all. {_BY_HAND}")


def _thought(tx: Tx, id: int, turn: Turn) -> None:
    talk = talks.get(tx, id)
    if len(talk.orders) + len(turn.orders) > MOST_ORDERS:
        raise Problem(f"That would take over {MOST_ORDERS} commands, so I stopped. Ask for less at a time.")
    if turn.orders:
        talks.update(tx, id, turns=(*talk.turns, turn), retries=0)
    elif turn.said or talk.orders:
        said = turn.said[:_LONGEST_ANSWER] + "…" * (len(turn.said) > _LONGEST_ANSWER)
        _end(tx, talk, Spoke(text=said) if said else None, said)
    else:
        raise Transient("The model's answer was empty.")


def _stumbled(tx: Tx, id: int, problem: Problem) -> None:
    talk = talks.get(tx, id)
    again = retry_at(problem, talk.retries)
    if isinstance(problem, Transient) and talk.retries < _RETRIES and again - now() <= _LONGEST_RETRY:
        talks.update(tx, id, retries=talk.retries + 1, wake_at=again)
        return
    ran = any(order.command and not order.failed for order in talk.orders)
    done = "Only the commands shown above were run." if ran else "Nothing was run."
    later = f" Ask again later. {_BY_HAND}" * isinstance(problem, Transient)
    _end(tx, talk, Notice(text=f"{problem} {done}{later}"), f"{problem} {done}")


def _end(tx: Tx, talk: Talk, message: Message | None, closing: str) -> None:
    if message:
        post(tx, orders.address_of(talk), message)
    if talk.call:
        calls.hang_up(tx, talk.call)
    talks.update(tx, talk.id, call=None, closing=tx.redactor.text(closing), ended_at=now())
