"""Patchroom's own time for each of the coder's tool calls.

    python -m tests.bench.tool_overhead

A call's time runs from the arrival of one model request to the arrival of the next, with a model that
answers at once. So it holds the tool, the sandbox, the client library and the growing prompt. The files
worked on are generated, and the tree around them is empty or Django's.
"""

import asyncio
import shutil
import statistics
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from agents.coders.builtin import code
from agents.coders.model import preload
from agents.coders.tasks import Assignment, Request
from agents.search.locate import warm
from agents.workspace.workspace import Workspace
from config.build import NO_SETUP, Build
from tests.bench.locate_data import release
from tests.bench.table import at_most, show
from tests.support.channel import RecordedChannel
from tests.support.model import ScriptedModel, call, edit, run, write
from tests.support.repos import make_repo

TARGET_MS = 50
ROUNDS = 9
ATTEMPTS = 3


def module(functions):
    return "".join(
        f"def step_{number}(value):\n    return value + {number}\n\n\n" for number in range(functions)
    )


def round_of_calls(number):
    return [
        call("read", path="large.py", start=1 + number * 200),
        edit("large.py", f"value + {number}\n", f"value - {number}\n"),
        write(f"new_{number}.py", module(20)),
        call("grep", pattern=f"step_{number}("),
        call("search", query=f"step_{number} returns the wrong value"),
        run(f": {number}"),
        call("delete", path=f"new_{number}.py"),
    ]


async def measure(folder, around):
    if around:
        shutil.copytree(around, folder / "source", symlinks=True, ignore=shutil.ignore_patterns(".git"))
    files = {"large.py": module(1250), **{f"package/part_{number}.py": module(50) for number in range(200)}}
    workspace = Workspace(folder / "team")
    await workspace.repository.fetch(str(make_repo(folder / "source", files)))
    base = await workspace.repository.resolve("main")
    recipe = await workspace.recipe(base, Build(gate="true", setup=NO_SETUP))
    await warm(workspace.repository.path, base, cache=workspace.cache)
    request = Request(title="Subtract", text="The steps should subtract.")
    calls = [each for number in range(ROUNDS) for each in round_of_calls(number)]
    times = defaultdict(list)
    with ScriptedModel() as model:
        settings = model.settings(steps=len(calls) + 1)
        await preload(settings)
        for _ in range(ATTEMPTS):
            model.requests.clear()
            model.script("fixer", *calls)
            assignment = Assignment(request=request, base=base, start=base)
            made = await code(settings, assignment, workspace, recipe, RecordedChannel())
            edited = await workspace.repository.read(made.commit, "large.py")
            assert edited.count(b"value - ") == ROUNDS
            for each, (before, after) in zip(calls, pairwise(model.requests), strict=True):
                times[each.tool].append((after.at - before.at) * 1000)
    return times


def rows(where, around):
    with tempfile.TemporaryDirectory() as folder:
        times = asyncio.run(measure(Path(folder), around))
    medians = {tool: statistics.median(taken) for tool, taken in times.items()}
    slowest = max(medians, key=medians.get)
    others = ", ".join(f"{tool} {took:.0f}" for tool, took in medians.items() if tool != slowest)
    return at_most(
        f"The coder's slowest tool {where}: {slowest} ({others})", medians[slowest], TARGET_MS, " ms", 0
    )


if __name__ == "__main__":
    show([rows("on 200 files", None), rows("on Django", release("django", "4.2"))])
