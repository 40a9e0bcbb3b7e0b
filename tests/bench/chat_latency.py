"""Patchroom's chat beside a bare nio echo bot, on one Synapse, in plain and in encrypted rooms."""

import asyncio
from contextlib import AsyncExitStack
from statistics import median

from tests.bench.peers import EchoBot
from tests.bench.stage import on_synapse
from tests.bench.table import at_most, show
from tests.bench.turns import Side, in_turns, replies, restart_time
from tests.support.patchroom import open_office

ROUNDS = 100
RESTARTS = 3


async def compare(synapse, folder, kind, most):
    encrypted = kind == "encrypted"
    async with AsyncExitStack() as stack:
        opening = open_office(synapse, folder / kind, model=True, matrix={"encrypt_rooms": encrypted})
        office, echo = await stack.enter_async_context(opening), EchoBot(folder / f"echo-{kind}")
        room = await echo.meet(synapse, office.owner, encrypted)
        stack.push_async_callback(echo.kill)
        ours = Side(office.bots, office.dm.id)
        took = await replies(office.owner, {"ours": ours, "echo": Side(echo, room)}, ROUNDS)
        restarts = await in_turns(restart_time, office.owner, {"ours": ours}, RESTARTS)
        await asyncio.sleep(1)
        mine, floor = median(took["ours"]), median(took["echo"])
        what = f"Reply p50 in {kind} rooms, over the echo bot's ({mine * 1000:.0f} and {floor * 1000:.0f} ms)"
        return [
            at_most(what, mine / floor, most, "×"),
            at_most(f"Restart to the first answer, {kind}", median(restarts["ours"]), 1.5, " s"),
            at_most(f"Memory, {kind}", ours.megabytes, 100, " MB", 0),
        ]


@on_synapse
async def measure(synapse, folder):
    return [*await compare(synapse, folder, "plain", 1.15), *await compare(synapse, folder, "encrypted", 1.5)]


if __name__ == "__main__":
    show(measure())
