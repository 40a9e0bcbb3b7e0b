"""Patchroom's chat beside a bare nio echo bot, on one Synapse, with their turns interleaved.

    python -m tests.bench.chat_latency [ROUNDS]

A reply's time runs from just before the person sends to the arrival of the decrypted answer. A restart's
runs from starting the process, after a `kill -9`, to the answer to a command that was sent while it was
down. A spin-up's ends when the person has joined the room. Memory and CPU are the chat process's own; CPU
changes least on a busy machine. Exits with 1 if a target is missed.
"""

import asyncio
import logging
import os
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

import psutil

from tests.support.patchroom import calc_repo, open_office
from tests.support.synapse import own_synapse

COMMAND = "!teams"
WARM_UP = 5
RESTARTS = 7
# So that the homeserver has finished with one turn before the next.
REST = 0.05
TARGETS = {"plain": 1.15, "encrypted": 1.5, "restart": 1.5, "memory": 100, "spinup": 1.0}


class EchoBot:
    def __init__(self, url, login, folder):
        self.command = Path(__file__).with_name("echo_bot.py"), url, login.user_id, login.password, folder
        folder.mkdir()

    async def start(self, wait=False):
        quiet = asyncio.subprocess.DEVNULL
        self.process = await asyncio.create_subprocess_exec(sys.executable, *self.command, stderr=quiet)

    async def kill(self):
        self.process.kill()
        await self.process.wait()


async def answered(person, room, after):
    await person.wait_for(lambda seen: seen.room == room and seen.sender != person.user_id, after=after)


async def reply_time(person, room):
    await asyncio.sleep(REST)
    after, began = len(person.seen), time.perf_counter()
    await person.send(room, COMMAND)
    await answered(person, room, after)
    return time.perf_counter() - began


async def restart_time(person, room, bot):
    await asyncio.sleep(1)
    await bot.kill()
    after = len(person.seen)
    await person.send(room, COMMAND)
    began = time.perf_counter()
    await bot.start(wait=False)
    await answered(person, room, after)
    return time.perf_counter() - began


async def spinup_time(office, name, repo):
    await asyncio.sleep(3)
    began = time.perf_counter()
    await office.dm.send(f"!spinup {name} {repo}")
    await office.owner.room_named(name)
    return time.perf_counter() - began


def cpu_seconds(bot):
    return sum(psutil.Process(bot.process.pid).cpu_times()[:2])


def megabytes(bot):
    return psutil.Process(bot.process.pid).memory_info().rss / 1e6


async def measure(synapse, folder, rounds, encrypted):
    figures = defaultdict(list)
    async with AsyncExitStack() as stack:
        opening = open_office(synapse, folder / "home", model=True, matrix={"encrypt_rooms": encrypted})
        office = await stack.enter_async_context(opening)
        ada, login = office.owner, await synapse.register("echo")
        echo = EchoBot(synapse.url, login, folder / "echo")
        await echo.start()
        stack.push_async_callback(echo.kill)
        await asyncio.sleep(3)
        echo_room = await ada.create_room([login.user_id], encrypted=encrypted)
        await ada.until(lambda: ada.client.rooms[echo_room].joined_count == 2)
        sides = {"Patchroom": (office.dm.id, office.bots), "echo": (echo_room, echo)}
        for room, _ in [*sides.values()] * WARM_UP:
            await reply_time(ada, room)
        before = {side: cpu_seconds(bot) for side, (_, bot) in sides.items()}
        for turn in range(rounds):
            for side in sorted(sides, reverse=turn % 2):
                figures["reply", side].append(await reply_time(ada, sides[side][0]))
        for side, (_, bot) in sides.items():
            figures["reply cpu", side] = [(cpu_seconds(bot) - before[side]) / rounds]
        for _ in range(RESTARTS):
            for side, (room, bot) in sides.items():
                figures["restart", side].append(await restart_time(ada, room, bot))
                figures["restart cpu", side].append(cpu_seconds(bot))
        repo = calc_repo(folder / "calc")
        figures["spinup"] = [await spinup_time(office, f"team{number}", repo) for number in range(5)]
        for side, (_, bot) in sides.items():
            figures["memory", side] = [megabytes(bot)]
    return figures


def report(kind, figures):
    """Prints the figures, and returns whether each met its target."""
    median = {name: statistics.median(values) for name, values in figures.items()}
    print(f"{kind} rooms, load average {os.getloadavg()[0]:.1f}")
    for side in "Patchroom", "echo":
        p95 = statistics.quantiles(figures["reply", side], n=20)[-1]
        print(
            f"  {side:<10} reply p50 {median['reply', side] * 1000:.1f} ms, p95 {p95 * 1000:.1f} ms, "
            f"CPU {median['reply cpu', side] * 1000:.1f} ms; restart {median['restart', side]:.2f} s, "
            f"CPU {median['restart cpu', side]:.2f} s; {median['memory', side]:.0f} MB"
        )
    reached = {
        kind: median["reply", "Patchroom"] / median["reply", "echo"],
        "restart": median["restart", "Patchroom"],
        "memory": median["memory", "Patchroom"],
        "spinup": median["spinup"],
    }
    for name, figure in reached.items():
        missed = "" if figure <= TARGETS[name] else ": MISSED"
        print(f"  {name:<10} {figure:.2f}, at most {TARGETS[name]}{missed}")
    return all(figure <= TARGETS[name] for name, figure in reached.items())


async def main(rounds=200):
    logging.getLogger("nio").setLevel(logging.ERROR)
    met = []
    with tempfile.TemporaryDirectory() as folder:
        async with own_synapse(Path(folder, "synapse")) as synapse:
            for kind in "plain", "encrypted":
                figures = await measure(synapse, Path(folder, kind), int(rounds), kind == "encrypted")
                met.append(report(kind, figures))
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*sys.argv[1:])))
