"""Times spin-up, the first model request, our own share of a run and a cancel, from a person's client.

Rooms are encrypted, and the scripted model answers at once. Each round is a new team.

Usage: python -m tests.bench.run_overhead [ROUNDS] [FILES]
"""

import asyncio
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from tests.support.model import run
from tests.support.patchroom import calc_repo, good_fix, open_office
from tests.support.repos import commit
from tests.support.synapse import own_synapse

TARGETS = {
    "spinup to an answer in the room": 1,
    "!fix to the first model request": 1,
    "own share of a run": 2,
    "!cancel to no process left": 1,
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


async def main(rounds=7, files=0):
    times = defaultdict(list)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        async with (
            own_synapse(folder / "synapse") as synapse,
            open_office(synapse, folder / "home", model=True, matrix={"encrypt_rooms": True}) as office,
        ):
            for number in range(rounds):
                repo = calc_repo(folder / f"repo{number}")
                filler = "".join(f"def step_{n}(value):\n    return value + {n}\n\n\n" for n in range(40))
                commit(repo, {f"lib/part{n % 50}/module{n}.py": f"# {n}\n{filler}" for n in range(files)})
                for what, seconds in zip(TARGETS, await one_round(office, f"t{number}", repo), strict=True):
                    times[what].append(seconds)
    for what, seconds in times.items():
        middle, first = statistics.median(seconds), seconds[0]
        print(
            f"{what}: median {middle:.2f} s, first {first:.2f} s, worst {max(seconds):.2f} s",
            f"(target {TARGETS[what]} s)",
        )


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
