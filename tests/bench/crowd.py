"""200 real team rooms, encrypted, and 50 runs at once with a scripted model that answers in 0.2 s.

One team gets 20 of the runs, first, and 30 teams get one each. A team is starved if it gets its approval
request only after the last of those 20. Replies are timed in the manager's DM. The bots, the worker, the
gates, Synapse and the person's client all share this machine.
"""

import asyncio
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from tests.bench.stage import on_synapse, peak_megabytes
from tests.bench.table import Row, at_most, p95, show
from tests.bench.turns import Side, replies, reply_time, restart_time
from tests.support.model import DEFAULTS, finish, write
from tests.support.patchroom import calc_repo, open_office, unit_test

FLOOD, SINGLES = 20, 30
THINKING = 0.2
IDLE = 20


def slowly(reply):
    def answer(asked):
        time.sleep(THINKING)
        return reply(asked) if callable(reply) else reply

    return answer


def fixer(asked):
    if any(message["role"] == "assistant" for message in asked.messages):
        return finish("Keep the fraction in half")
    fixed = "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n / 2\n"
    return [write("calc.py", fixed), write("test_half.py", unit_test("half", "half(3), 1.5"))]


async def under_load(office, side, rooms):
    """The replies' seconds, and each card's until its approval request."""
    began, done, took = time.perf_counter(), {}, []

    async def run(room, card):
        await room.expect("approval", card=card)
        done[card] = time.perf_counter() - began

    orders = [(rooms[0], f"t0-{n + 1}") for n in range(FLOOD)]
    orders += [(rooms[n], f"t{n}-1") for n in range(1, SINGLES + 1)]
    for room, _ in orders:
        await room.send("!fix half(3) gives 1")
    runs = asyncio.gather(*(run(*order) for order in orders))
    while not runs.done():
        took.append(await reply_time(office.owner, side))
        await asyncio.sleep(0.2)
    await runs
    return took, done


@on_synapse
async def measure(synapse, folder, teams=200):
    stalls = folder / "stalls"
    program = (sys.executable, Path(__file__).with_name("watched.py"))
    options = {"matrix": {"encrypt_rooms": True}, "env": {"STALLS": str(stalls)}, "program": program}
    async with open_office(synapse, folder / "home", model=True, **options) as office:
        for role in ("lead", "locator", "verifier"):
            office.model.always(role, slowly(DEFAULTS[role]))
        office.model.always("fixer", slowly(fixer))
        repo = calc_repo(folder / "calc")
        rooms = [await office.team(f"t{n}", repo, surveyed=n == teams - 1) for n in range(teams)]
        await rooms[0].ask(f"!set work_limit {FLOOD}")
        await rooms[0].ask(f"!set approval_limit {FLOOD}")
        side = Side(office.bots, office.dm.id, "!status t0-1")
        idle = (await replies(office.owner, {"ours": side}, 100))["ours"]
        stalls.write_text("")
        busy, done = await under_load(office, side, rooms)
        longest = max(stalls.read_text().splitlines(), default="0")
        print(f"The longest stall: {longest}", file=sys.stderr)
        flood_ends = max(seconds for card, seconds in done.items() if card.startswith("t0-"))

        await asyncio.sleep(10)
        bots = psutil.Process(office.bots.process.pid)
        before = sum(bots.cpu_times()[:2])
        await asyncio.sleep(IDLE)
        share = 100 * (sum(bots.cpu_times()[:2]) - before) / IDLE
        memory, worker = side.megabytes, 0
        for child in bots.children():
            with suppress(OSError):
                worker = max(worker, peak_megabytes(child.pid))
        what = f"Reply p95 with 50 runs, over idle ({p95(busy) * 1000:.0f} and {p95(idle) * 1000:.0f} ms)"
        return [
            at_most(what, p95(busy) / p95(idle), 2, "×"),
            at_most("The event loop's longest stall", 1000 * float(longest.split()[0]), 100, " ms", 0),
            at_most("Starved teams", sum(seconds > flood_ends for seconds in done.values()), 0, "", 0),
            Row("All 50 runs reach their approval request in", f"{max(done.values()):.0f} s"),
            at_most(f"Memory afterwards, idle with {teams} teams", memory, 100, " MB", 0),
            at_most("Share of a core, idle", share, 0.5, "%"),
            Row("The worker's peak, and Synapse's", f"{worker:.0f} and {peak_megabytes(synapse.pid):.0f} MB"),
            at_most("Restart to the first answer", await restart_time(office.owner, side), 3, " s"),
        ]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
