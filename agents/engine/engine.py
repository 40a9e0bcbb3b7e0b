"""Keeps one task going for each step and errand that is due. The database alone says what is."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from agents.approval import deadlines
from agents.engine.crew import Crew
from agents.engine.errand import run_errand
from agents.engine.stepping import take_step
from agents.teams import people
from config.problem import as_problem
from storage import approvals, errands, grants, runs
from storage.database import Tx, now

# A function of the crew, and its other arguments.
_Work = tuple[Callable[..., Awaitable[None]], tuple[Any, ...]]

_PAUSE_AFTER_FAULT = 5


async def run_engine(crew: Crew) -> None:
    tasks: dict[_Work, asyncio.Task[None]] = {}
    with crew.db.watch("runs", "errands", "approvals", "grants") as watch:
        async with asyncio.TaskGroup() as group:
            while True:
                tasks = {work: task for work, task in tasks.items() if not task.done()}
                due_at = await crew.db.read(_schedule)
                for work, task in tasks.items():
                    if work not in due_at and not task.cancelling():
                        task.cancel()
                moment = now()
                for work, at in due_at.items():
                    if at <= moment and work not in tasks:
                        tasks[work] = group.create_task(_guarded(crew, work))
                        tasks[work].add_done_callback(lambda _: watch.set())
                await watch.changed(min((at for at in due_at.values() if at > moment), default=None))


def _schedule(tx: Tx) -> dict[_Work, int]:
    """A step is known by its run's version, so a run that moves takes its old step off the schedule."""
    due_at: dict[_Work, int] = {(take_step, (run.id, run.version)): run.due_at for run in runs.turnable(tx)}
    due_at |= {(run_errand, (id,)): at for id, at in errands.due_times(tx).items()}
    if times := [at for at in (approvals.next_due(tx), grants.next_expiry(tx)) if at]:
        due_at[_meet_deadlines, ()] = min(times)
    return due_at


async def _meet_deadlines(crew: Crew) -> None:
    failures = await crew.db.write(deadlines.remind_and_expire)
    await crew.db.write(people.expire_guests)
    if failures:
        raise failures[0]


async def _guarded(crew: Crew, work: _Work) -> None:
    """Work reports its own failures. What is left is a database that can't be written, as on a full disk."""
    function, arguments = work
    try:
        await function(crew, *arguments)
    except Exception as error:
        as_problem(error)
        await asyncio.sleep(_PAUSE_AFTER_FAULT)
