"""Patchroom's own time for each of the coder's tool calls, and before the lead's first request.

    python -m tests.bench.tool_overhead [REPOSITORY]

A call's time runs from the arrival of one model request to the arrival of the next, with a model that
answers at once. So it holds the tool, the sandbox, the client library and the growing prompt. The files
worked on are generated; REPOSITORY gives the tree around them. Exits with 1 if a median misses its target.
"""

import asyncio
import shutil
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from itertools import pairwise
from pathlib import Path

from agents.coders.builtin import code
from agents.coders.model import preload
from agents.coders.tasks import Assignment, Request
from agents.coders.triage import triage
from agents.search.locate import warm
from agents.workspace.workspace import Workspace
from config.build import NO_SETUP, Build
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
        preload(settings)
        started = time.time()
        await triage(settings, request, workspace, base, RecordedChannel())
        print(f"triage, to its first request: {(model.requests[0].at - started) * 1000:.0f} ms")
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


def main():
    with tempfile.TemporaryDirectory() as folder:
        times = asyncio.run(measure(Path(folder), next(iter(sys.argv[1:]), None)))
    missed = False
    for tool, taken in times.items():
        median = statistics.median(taken)
        missed |= median > TARGET_MS
        verdict = "" if median <= TARGET_MS else f"  over the target of {TARGET_MS} ms"
        print(f"{tool:7} median {median:5.0f} ms   slowest {max(taken):5.0f} ms{verdict}")
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
