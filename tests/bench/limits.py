"""Goes just past the limits that the manual states, at their real sizes, and times each refusal.

Usage: python -m tests.bench.limits

A refusal counts if it is a `Problem` that names the limit. Each is printed, to be read. The sandbox's caps
and the limits on HTTP requests (webhook, MCP, console, the ACP relay) are left to those parts' tests.
"""

import asyncio
import inspect
import sys
import tempfile
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from types import SimpleNamespace

from agents import board
from agents.coders.tools import Read
from agents.coders.workbench import open_workbench
from agents.jobs.outside import ReadPath
from agents.proof.prove import prove
from agents.search.store import File, open_index
from bot.cli.record import verify
from bot.commands.invoke import invoke
from bot.conversation import talk
from config.home import Home
from config.problem import Problem
from config.settings import Settings, load_settings
from config.template import read_template
from storage.cards import Details, Kind
from tests.bench.table import Row, at_most, show
from tests.support.desk import open_desk
from tests.support.record import OWNER, add_team
from tests.support.workspaces import Team

QUICK = 1.0


def _sparse(path, size):
    with path.open("wb") as file:
        file.truncate(size)
    return path


async def _files(folder):
    def written(name, text):
        (folder / name).write_text(text)
        return folder / name

    def settings(text):
        return lambda: written("patchroom.yaml", text) and load_settings(Home(folder))

    def blueprint(text):
        return partial(read_template, written("a.team.yaml", f"name: api\nrepo: acme/api\n{text}"))

    yield "A settings file over 1 MB", "1,000,000", settings("#" * 1_000_001)
    yield "Settings over 20 levels deep", "20 levels", settings(f"repos: {'[' * 21}{']' * 21}")
    yield "Settings with over 50,000 values", "50,000", settings(f"repos: [{'a,' * 50_001}]")
    yield "A blueprint over 100 kB", "100,000", blueprint("#" * 100_001)
    yield "A blueprint with 41 members", "40", blueprint(f"members: [{'fixer,' * 41}]")
    yield "A bundle over 500 MB", "500", partial(verify, _sparse(folder / "proof.json", 500 * 10**6 + 1))
    many = [File(f"{number}.py", "", 1) for number in range(150_001)]
    yield "150,001 files to search", "150,000", partial(open_index, folder / "index", many, None)


async def _repositories(folder):
    team = Team(folder, {"large.txt": "x" * (10**7 + 1), "huge.txt": "x" * (2 * 10**7 + 1)})
    base, recipe = await team.head(), await team.recipe(gate="sleep 5")
    async with open_workbench(team.workspace, recipe, base, SimpleNamespace(progress=len)) as bench:
        yield "A coder reads over 10 MB", "10,000,000", partial(bench.use, Read(path="large.txt"))
        yield "A file tool reads over 20 MB", "20,000,000", partial(bench.tree.read, "huge.txt")
    yield (
        "An outside agent reads over 5 MB",
        "5 MB",
        partial(ReadPath(commit=base, path="large.txt").run, team),
    )
    wide = await team.commit({f"many/{number}": "" for number in range(5001)})
    yield "A change of 5,001 files", "5,000", partial(prove, team.workspace, recipe, base, wide)
    heavy = await team.commit({f"heavy/{number}": "x" * 10**7 for number in range(31)})
    yield "A change of over 300 MB", "300 MB", partial(prove, team.workspace, recipe, wide, heavy)


async def _chat(folder):
    with open_desk(folder) as desk:
        desk.installation = replace(desk.installation, settings=Settings(model="openai:none"))
        api, _ = add_team(desk.tx), add_team(desk.tx, "docs")

        def say(name, words):
            return partial(invoke, desk.call(), name, words)

        for _ in range(2000):
            say("dispatch", "docs A fault")()
        yield "A 2,001st card waiting to start", "2,000", say("dispatch", "docs A fault")
        blockers = " ".join(f"docs-{number}" for number in range(1, 52))
        yield "A card that waits for 51 others", "50", say("dispatch", f"api A fault\nafter: {blockers}")

        def check(branch):
            return partial(board.open_card, desk.tx, api, Kind.CHECK, branch, Details(branch=branch), OWNER)

        for number in range(500 - len([card for card in desk.at_work() if card.startswith("api")])):
            check(f"b{number}")()
        yield "A 501st run under way", "500", check("more")
        for number in range(20):
            say("token", f"t{number}")()
        yield "A 21st personal token", "20", say("token", "more")
        hear = partial(talk.hear, desk.call(), "!dm")
        yield "A message to the manager over 20,000 characters", "20,000", partial(hear, "x" * 20_001)
        for _ in range(10):
            hear("Hello")
        yield "An 11th unanswered message to the manager", "10", partial(hear, "Hello")


async def _refusal(what, limit, act):
    began, said = time.perf_counter(), ""
    try:
        if inspect.isawaitable(pending := act()):
            await pending
    except Problem as problem:
        said = str(problem)
    took = time.perf_counter() - began
    print(f"{what}, {took * 1000:,.0f} ms: {said or 'NOT REFUSED'}", file=sys.stderr)
    return limit in said, took


async def _measure():
    results = []
    for cases in (_files, _repositories, _chat):
        with tempfile.TemporaryDirectory() as folder:
            results += [await _refusal(*case) async for case in cases(Path(folder))]
    clear, slowest = sum(named for named, _ in results), max(took for _, took in results)
    return [
        Row(
            "Stated limits that refuse, naming the limit",
            f"{clear} of {len(results)}",
            "All",
            clear == len(results),
        ),
        at_most("The slowest of those refusals", slowest, QUICK, " s"),
    ]


def measure():
    return asyncio.run(_measure())


if __name__ == "__main__":
    show(measure())
