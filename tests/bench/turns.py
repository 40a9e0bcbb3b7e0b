"""Times bots' answers from a person's client, taking the bots in turns."""

import asyncio
import time
from collections import defaultdict
from dataclasses import dataclass

import psutil

# So that the homeserver has finished with one turn before the next.
REST = 0.05
WARM_UP = 5
AGAIN = 0.5


@dataclass
class Side:
    bot: object
    room: str
    question: str = "!teams"

    @property
    def megabytes(self):
        return psutil.Process(self.bot.process.pid).memory_info().rss / 1e6


async def reply_time(person, side):
    """From just before the person sends, to the arrival of the decrypted answer."""
    await asyncio.sleep(REST)
    after, began = len(person.seen), time.perf_counter()
    await person.send(side.room, side.question)
    return await _answered(person, side.room, after) - began


async def restart_time(person, side):
    """From starting the process, after a `kill -9`, to its first answer.

    Some bots ignore what was sent while they were down, so the question is repeated.
    """
    await side.bot.kill()
    after = len(person.seen)
    await person.send(side.room, side.question)
    began = time.perf_counter()
    await side.bot.start(wait=False)
    answer = asyncio.create_task(_answered(person, side.room, after))
    while not (await asyncio.wait([answer], timeout=AGAIN))[0]:
        await person.send(side.room, side.question)
    took = answer.result() - began
    while after < len(person.seen):
        after = len(person.seen)
        await asyncio.sleep(1.5)
    return took


async def in_turns(timer, person, sides, rounds):
    """Each side's seconds. The order turns round, so that no side always follows the same one."""
    seconds = defaultdict(list)
    for turn in range(rounds):
        for name in sorted(sides, reverse=turn % 2):
            seconds[name].append(await timer(person, sides[name]))
    return seconds


async def replies(person, sides, rounds):
    await in_turns(reply_time, person, sides, WARM_UP)
    return await in_turns(reply_time, person, sides, rounds)


async def _answered(person, room, after):
    await person.wait_for(
        lambda seen: seen.room == room and seen.sender != person.user_id and seen.body,
        after=after,
        timeout=45,
    )
    return time.perf_counter()
