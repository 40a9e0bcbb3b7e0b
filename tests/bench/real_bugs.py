"""Takes four released libraries from `!spinup`, with no gate given, through `!fix` to a merge.

The model is scripted, so this measures the harness and says nothing of any model. Then, with no model,
a regression under 30 commits is found and reverted.

Usage: python -m tests.bench.real_bugs DATA_FOLDER
"""

import os
import subprocess
import sys
import time

from tests.bench.corpus.real import FIXES, regression_test
from tests.bench.real_bugs_data import load_bugs, release_repo
from tests.bench.stage import on_synapse
from tests.bench.table import Row, show
from tests.support.model import finish, write
from tests.support.patchroom import open_office
from tests.support.repos import commit


def holds(repo, check):
    env = os.environ | {"PYTHONPATH": f"{repo}:{repo}/src", "PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.run([sys.executable, "-c", check], env=env, capture_output=True).returncode == 0


async def have_merged(room, request):
    """Returns the request for approval, and how long it took to come."""
    started = time.monotonic()
    await room.send(request)
    asked = await room.expect("approval")
    seconds = time.monotonic() - started
    await room.person.react(asked, "👍")
    await room.expect("summary")
    return asked, seconds


async def fix_bug(office, bug, folder):
    package, path = bug["package"], bug["faulty_file"]
    repo = release_repo(package, bug["version"], folder)
    fix, tests = FIXES[package]
    test = regression_test(bug["check"], as_a_class=package == "more-itertools")
    edits = [write(path, fix((repo / path).read_text())), write(tests, (repo / tests).read_text() + test)]
    office.model.script("fixer", [*edits, finish("Fix the reported bug")])
    assert not holds(repo, bug["check"])
    room = await office.team(package, repo)
    asked, seconds = await have_merged(room, f"!fix {bug['report']}")
    assert holds(repo, bug["check"])
    assert "is proven" in asked.body
    return Row(f"A real bug in {package}, scripted model", f"proven and merged; asked after {seconds:.0f} s")


async def revert_regression(office, bug, folder):
    repo = release_repo(bug["package"], bug["version"], folder)
    source = repo / "sqlparse/filters/tokens.py"
    sound = source.read_text()
    assert "case or 'upper'" in sound
    broken = sound.replace("value = self.convert(value)", "value = value.strip()", 1)
    assert broken != sound
    culprit = commit(repo, {source: broken}, "Tidy the case filter")
    for number in range(30):
        commit(repo, {f"docs/note{number}.txt": f"Note {number}\n"}, f"Add note {number}")
    room = await office.team("buried", repo)
    asked, seconds = await have_merged(room, "!fix")
    assert f"revert of {culprit[:7]}" in asked.body
    assert source.read_text() == sound
    return Row(
        "A regression under 30 commits of sqlparse, no model", f"reverted; asked after {seconds:.0f} s"
    )


@on_synapse
async def measure(synapse, folder, data):
    bugs = {bug["package"]: bug for bug in load_bugs(data)}
    async with open_office(synapse, folder / "home", model=True, matrix={"encrypt_rooms": True}) as office:
        rows = [await fix_bug(office, bug, folder / "releases") for bug in bugs.values()]
    async with open_office(synapse, folder / "keyless") as office:
        return [*rows, await revert_regression(office, bugs["sqlparse"], folder / "regression")]


if __name__ == "__main__":
    show(measure(sys.argv[1]))
