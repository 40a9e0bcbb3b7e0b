"""Each tool that only reads, through the SDK's client over loopback, on a small home and on a large one.

Client and server share one process, so a figure includes the client's own work.
"""

import asyncio
import statistics
import tempfile
import time
from collections import defaultdict
from contextlib import AsyncExitStack
from pathlib import Path

from agents import board
from agents.engine import transitions
from storage import teams
from storage.cards import Details, Kind
from tests.bench.table import Row, at_most, p95, show
from tests.support.large_home import fill
from tests.support.mcp import served
from tests.support.patchroom import calc_repo, unit_test
from tests.support.record import OWNER, add_team

ROUNDS = 20
TARGET = 100
HOMES = {"small": (1, 10), "large": (1000, 100)}

_GIVEN = {"team": "calc", "card": "calc-1", "text": "half(3) is wrong in a report", "path": "calc.py"}


def _add_waiting_card(tx, repo):
    team = add_team(tx, "calc", str(repo))
    nodes = team.graph.nodes | {"fixer": team.graph.nodes["fixer"].but(outside=True)}
    team = teams.update(tx, team.id, graph=team.graph.but(nodes=nodes))
    run = board.open_card(tx, team, Kind.FIX, "half(3) is 1", Details(text="half(3) is 1"), OWNER)
    transitions.dispatched(tx, run, "$event")


async def _calls(stack, root, size):
    """By name, each read tool's caller and its required arguments."""
    server = await stack.enter_async_context(served(root / "home", engine=True))
    await server.crew.db.write(fill, *size)
    await server.crew.db.write(_add_waiting_card, calc_repo(root / "calc"))
    agents = {
        "a person's token": await stack.enter_async_context(server.assistant(OWNER)),
        "a run's token": await stack.enter_async_context(server.seated(OWNER, "calc-1")),
    }
    # So that the card has a patch, a verdict and a log to read.
    fixer = agents["a run's token"]
    await fixer("open_step")
    await fixer("hand_in", message="Test half", files={"test_half.py": unit_test("half", "half(3), 1.5")})
    await fixer("close_step", summary="It has a test.")
    await fixer.outcome()
    calls = {}
    for kind, agent in agents.items():
        for name, tool in (await agent.tools()).items():
            if tool.annotations.read_only_hint:
                given = {key: _GIVEN[key] for key in tool.input_schema.get("required", ())}
                given |= {"log": {"card": "calc-1"}, "blueprint": {"team": "calc"}}.get(name, {})
                calls[kind, name] = (agent, name, given)
    return calls


async def _measure(root):
    taken = defaultdict(lambda: defaultdict(list))
    async with AsyncExitStack() as stack:
        homes = {home: await _calls(stack, root / home, size) for home, size in HOMES.items()}
        for _ in range(1 + ROUNDS):
            for home, calls in homes.items():
                for (kind, _), (agent, name, given) in calls.items():
                    start = time.perf_counter()
                    await agent(name, **given)
                    taken[kind, home][name].append(1000 * (time.perf_counter() - start))
    return taken


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as root:
        taken = asyncio.run(_measure(Path(root)))
    rows = []
    for (kind, home), times in taken.items():
        slow = {name: p95(took[1:]) for name, took in times.items()}
        slowest, middle = max(slow, key=slow.get), statistics.median(slow.values())
        what = f"{len(slow)} MCP tools under {kind}, {home} home: p95 of `{slowest}`, the slowest"
        rows.append(at_most(f"{what} (the median's: {middle:.0f} ms)", slow[slowest], TARGET, " ms", 0))
    return rows


if __name__ == "__main__":
    show(measure())
