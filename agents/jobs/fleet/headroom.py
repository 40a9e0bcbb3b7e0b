"""A worker whose disk is full takes no job, and hands back those that it has, results and all."""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

from agents.jobs.fleet.copies import cache_of
from agents.jobs.fleet.link import Unfit
from agents.upkeep import space
from agents.upkeep.files import HOUR, forget_gates, sweep_files
from config.home import Home

T = TypeVar("T")


async def require_room(home: Home) -> None:
    if shortage := space.shortage_in(home.root):
        raise await _cleared_out(home, shortage)


async def while_roomy(home: Home, work: Coroutine[Any, Any, T]) -> T:
    task, shortage = asyncio.create_task(work), None
    try:
        while not (task.done() or shortage):
            await asyncio.wait([task], timeout=space.seconds_to_next_look(home.root))
            shortage = space.shortage_in(home.root)
    finally:
        task.cancel()
        await asyncio.wait([task])
    if shortage:
        raise await _cleared_out(home, shortage)
    return task.result()


async def _cleared_out(home: Home, shortage: str) -> Unfit:
    # A gate may be red only for want of room.
    await asyncio.to_thread(forget_gates, cache_of(home))
    await asyncio.to_thread(sweep_files, cache_of(home), HOUR)
    return Unfit(f"has no room. {shortage} Free some space there.")
