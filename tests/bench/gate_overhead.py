"""What a fresh sandboxed tree adds to a gate on a warm team, and how long a large tree takes to make.

Usage: python -m tests.bench.gate_overhead DATA_FOLDER [ROUNDS]

"By hand" is the same command in one lasting checkout with its own environment, with every cache warm.
The two are interleaved, and the figure is the median of the differences.
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from uv import find_uv_bin

from agents.workspace.workspace import Workspace
from config.build import Build
from tests.bench.real_bugs_data import load_bugs, release_repo
from tests.bench.table import at_most, show

MOST_OVERHEAD = 0.3
LONGEST_NEW_TREE = 1.0
LARGE = ("django", "5.2.7")


async def warm_team(source, folder):
    workspace = Workspace(folder / "teams" / source.name)
    await workspace.repository.fetch(str(source))
    commit = await workspace.repository.resolve("HEAD")
    recipe = await workspace.recipe(commit, Build())
    async with workspace.tree(commit, recipe):
        return workspace, commit, recipe


def by_hand(source, recipe):
    """Sets the checkout up, and returns a function that times its gate."""
    venv = source / ".venv"
    path = os.pathsep.join([str(venv / "bin"), str(Path(find_uv_bin()).parent), os.environ["PATH"]])
    env = os.environ | {"VIRTUAL_ENV": str(venv), "PATH": path, "CI": "true"}
    # Without its bytecode the run by hand would be slower than anyone's really is.
    env.pop("PYTHONDONTWRITEBYTECODE", None)

    def run(command):
        started = time.perf_counter()
        # A session of its own, as a sandbox has: a busy kernel shares the processors out by session.
        subprocess.run(
            command, shell=True, cwd=source, env=env, check=True, capture_output=True, start_new_session=True
        )
        return time.perf_counter() - started

    run(f"uv venv --python {sys.executable} && {recipe.setup} && {recipe.gate}")
    return lambda: run(recipe.gate)


async def overhead(source, folder, rounds):
    workspace, commit, recipe = await warm_team(source, folder)
    gate_by_hand, pairs = by_hand(source, recipe), []
    for _ in range(rounds):
        started = time.perf_counter()
        async with workspace.tree(commit, recipe) as tree:
            outcome = await tree.run(recipe.gate)
        ours = time.perf_counter() - started
        assert outcome.ok, outcome.output
        pairs.append((ours, gate_by_hand()))
    extra = median(ours - theirs for ours, theirs in pairs)
    usual = median(theirs for _, theirs in pairs)
    what = f"A gate in a fresh sandboxed tree of {source.name}, above {usual:.2f} s by hand"
    return at_most(what, extra, MOST_OVERHEAD, " s")


async def large_tree(source, folder, rounds):
    workspace, commit, recipe = await warm_team(source, folder)
    made, whole = [], []
    for _ in range(rounds):
        started = time.perf_counter()
        async with workspace.tree(commit, recipe) as tree:
            made.append(time.perf_counter() - started)
            assert (await tree.run("true")).ok
        whole.append(time.perf_counter() - started)
    size = f"{source.name}, {len(await workspace.repository.files(commit)):,} files"
    return [
        at_most(f"A new tree of {size}", median(made), LONGEST_NEW_TREE, " s"),
        at_most(f"An empty gate in a fresh sandboxed tree of {size}", median(whole), MOST_OVERHEAD, " s"),
    ]


async def measure(data, rounds=3):
    with tempfile.TemporaryDirectory() as name:
        folder, rounds = Path(name), int(rounds)
        sources = [release_repo(bug["package"], bug["version"], folder) for bug in load_bugs(data)]
        rows = [await overhead(source, folder, rounds) for source in sources]
        return rows + await large_tree(release_repo(*LARGE, folder), folder, rounds)


if __name__ == "__main__":
    show(asyncio.run(measure(*sys.argv[1:])))
