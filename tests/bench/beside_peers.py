"""Patchroom, an echo bot, maubot and MindRoom on one Synapse in plain rooms, and mini-swe-agent, in turns.

After the peers are installed, all of it runs in a network namespace that has only loopback. The time to the
first model request is taken cold for both: Patchroom's runs from starting its process, with a `!fix` waiting.
"""

import asyncio
import os
import socket
import sys
import time
from contextlib import AsyncExitStack
from statistics import median

from tests.bench import peers
from tests.bench.stage import on_synapse
from tests.bench.table import Row, at_most, p95, show
from tests.bench.turns import Side, in_turns, replies, restart_time
from tests.support.patchroom import calc_repo, open_office

ROUNDS = 100
STARTS = 3
US, ECHO, RIVAL = "Patchroom", "Echo bot", "MindRoom"


async def first_request(office, room, cold):
    if cold:
        await office.bots.kill()
    earlier, began = len(office.model.requests), time.time()
    await room.send("!fix half(3) gives 1")
    if cold:
        began = time.time()
        await office.bots.start(wait=False)
    while len(office.model.requests) == earlier:
        await asyncio.sleep(0.01)
    return office.model.requests[earlier].at - began


async def beside_coder(office, folder):
    room, mini = await office.team("calc", calc_repo(folder / "calc")), peers.MiniSweAgent(folder / "mini")
    theirs, ours = [], {True: [], False: []}
    for number in range(2 * STARTS):
        if cold := number % 2 == 0:
            theirs.append(await mini.first_request(office.model))
        ours[cold].append(await first_request(office, room, cold))
        await room.expect("blocked", card=f"calc-{number + 1}")
    cold, warm, rival = median(ours[True]), median(ours[False]), median(theirs)
    what = "First model request {}, over mini-swe-agent's ({:.2f} and {:.2f} s)"
    return [
        at_most(what.format("of running bots", warm, rival), warm / rival, 0.25, "×"),
        at_most(what.format("from a cold start", cold, rival), cold / rival, 0.25, "×"),
    ]


@on_synapse
async def measure(synapse, folder):
    async with AsyncExitStack() as stack:
        office = await stack.enter_async_context(open_office(synapse, folder / "home", model=True))
        sides = {US: Side(office.bots, office.dm.id)}
        for name, kind in ((ECHO, peers.EchoBot), ("maubot", peers.Maubot), (RIVAL, peers.MindRoom)):
            peer = kind(folder / kind.__name__)
            stack.push_async_callback(peer.kill)
            sides[name] = Side(peer, await peer.meet(synapse, office.owner), peer.question)
        took = await replies(office.owner, sides, ROUNDS)
        memory = {name: side.megabytes for name, side in sides.items()}
        restarts = await in_turns(restart_time, office.owner, sides, STARTS)
        reply = {name: 1000 * median(took[name]) for name in sides}
        start = {name: median(restarts[name]) for name in sides}
        delay = {name: reply[name] - reply[ECHO] for name in sides}
        return [
            *(
                Row(
                    f"{name}: reply p50 and p95, memory, start to first answer",
                    f"{reply[name]:.0f} and {1000 * p95(took[name]):.0f} ms, "
                    f"{memory[name]:.0f} MB, {start[name]:.2f} s",
                )
                for name in sides
            ),
            at_most("Memory, over MindRoom's", memory[US] / memory[RIVAL], 0.5, "×"),
            at_most("Start-up time, over MindRoom's", start[US] / start[RIVAL], 0.5, "×"),
            at_most("Delay above the echo bot, over MindRoom's", delay[US] / delay[RIVAL], 0.5, "×"),
            *await beside_coder(office, folder),
        ]


if __name__ == "__main__":
    if [name for _, name in socket.if_nameindex()] == ["lo"]:
        show(measure())
    peers.install()
    os.execvp("bwrap", ["bwrap", "--dev-bind", "/", "/", "--unshare-net", sys.executable, *sys.orig_argv[1:]])
