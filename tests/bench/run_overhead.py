"""Times spin-up, the first model request, our own share of a run and a cancel, from a person's client.

Rooms are encrypted, and the scripted model answers at once. Each round is a new team. Our own share is
all the time from `!fix` to the summary, less the time in the gate.

Usage: python -m tests.bench.run_overhead [ROUNDS] [FILES]
"""

import asyncio
import sys
import time
from collections import defaultdict
from contextlib import suppress
from statistics import median

import psutil

from tests.bench.stage import on_synapse
from tests.bench.table import at_most, show
from tests.support.model import run
from tests.support.patchroom import calc_repo, good_fix, open_office
from tests.support.repos import commit

TARGETS = {
    "`!spinup` to an answer in the room": 1,
    "`!fix` to the first model request": 1,
    "Our own share of a run": 2,
    "`!cancel` to no process left": 1,
}


async def one_round(office, name, repo):
    started = time.time()
    room = await office.team(name, repo, surveyed=False)
    await room.ask("!board")
    usable = time.time() - started
    await room.expect(saying="The gate is green")
    # A warm team is one that someone has had time to read about.
    await asyncio.sleep(3)

    office.model.script("fixer", good_fix())
    earlier, started = len(office.model.requests), time.time()
    await room.send("!fix half(3) gives 1")
    await office.owner.react(await room.expect("approval"), "👍")
    await room.expect("summary")
    whole = time.time() - started
    records = (await room.bundle(f"{name}-1"))["evidence"]
    in_gates = sum(record["payload"]["gate_seconds"] for record in records if record["kind"] == "verdict")
    return (
        usable,
        office.model.requests[earlier].at - started,
        whole - in_gates,
        await cancel(office, room, name),
    )


async def cancel(office, room, name):
    office.model.script("fixer", run("sleep 600"))
    await room.send("!fix Something slow")
    bots = psutil.Process(office.bots.process.pid)
    while not (sleeping := [p for p in bots.children(recursive=True) if is_sleep(p)]):
        await asyncio.sleep(0.1)
    started = time.time()
    await room.send(f"!cancel {name}-2")
    while any(map(is_sleep, sleeping)):
        await asyncio.sleep(0.005)
    return time.time() - started


def is_sleep(process):
    with suppress(psutil.Error):
        return process.cmdline() == ["sleep", "600"]


@on_synapse
async def measure(synapse, folder, rounds=3, files=0):
    times = defaultdict(list)
    async with open_office(synapse, folder / "home", model=True, matrix={"encrypt_rooms": True}) as office:
        for number in range(rounds):
            repo = calc_repo(folder / f"repo{number}")
            filler = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(40))
            commit(repo, {f"lib/part{n % 50}/module{n}.py": f"# {n}\n{filler}" for n in range(files)})
            for what, seconds in zip(TARGETS, await one_round(office, f"t{number}", repo), strict=True):
                times[what].append(seconds)
    return [
        at_most(f"{what}, {files + 3:,} files (worst {max(took):.2f} s)", median(took), TARGETS[what], " s")
        for what, took in times.items()
    ]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
