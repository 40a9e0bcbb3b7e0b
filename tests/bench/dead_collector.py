"""What a collector that accepts connections and never answers costs, beside traces that are off.

Usage: python -m tests.bench.dead_collector
"""

import socket
import statistics
import time
from collections import defaultdict
from contextlib import AsyncExitStack

import psutil

from tests.bench.stage import on_synapse
from tests.bench.table import Row, at_most, show
from tests.support.patchroom import broken_repo, open_office

COMMANDS = 60


async def _timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began


@on_synapse
async def _measure(synapse, folder, silent):
    variables = {"off": {}, "silent": {"OTEL_EXPORTER_OTLP_ENDPOINT": silent}}
    replies, memory, stops = defaultdict(list), {}, {}
    async with AsyncExitStack() as stack:
        offices, rooms = {}, {}
        for name, env in variables.items():
            offices[name] = await stack.enter_async_context(open_office(synapse, folder / name, env=env))
            rooms[name] = await offices[name].team("calc", broken_repo(folder / f"{name}-calc"))
            # Both processes are then left with spans that they can't deliver.
            await rooms[name].send("!fix")
            await rooms[name].expect("approval")
        for _ in range(COMMANDS):
            for name, room in rooms.items():
                replies[name].append(await _timed(room.ask("!board")))
        for name, office in offices.items():
            memory[name] = psutil.Process(office.bots.process.pid).memory_info().rss / 1e6
            stops[name] = await _timed(office.bots.stop())
    ratio = statistics.median(replies["silent"]) / statistics.median(replies["off"])
    return [
        at_most("Command to reply with a silent collector, p50, against traces off", ratio, 1.1, "×"),
        at_most("What a silent collector adds to a stop", stops["silent"] - stops["off"], 0.25, " s"),
        Row("What exporting adds to the chat process", f"{memory['silent'] - memory['off']:.0f} MB"),
    ]


def measure():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        return _measure(f"http://127.0.0.1:{silent.getsockname()[1]}")


if __name__ == "__main__":
    show(measure())
