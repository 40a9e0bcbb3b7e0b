"""Takes four released libraries from `!spinup`, with no gate given, through `!fix` to a merge.

The model is scripted, so this measures the harness and says nothing of any model. Then, with no model,
a regression under 30 commits is found and reverted.

Usage: python -m tests.bench.real_bugs DATA_FOLDER
"""

import asyncio
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.bench.real_bugs_data import load_bugs, release_repo
from tests.bench.verdict_real import FIXES, regression_test
from tests.support.model import finish, write
from tests.support.patchroom import open_office
from tests.support.repos import commit
from tests.support.synapse import own_synapse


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
    print(package, "|", *room.messages[0].body.splitlines()[:2], flush=True)
    asked, seconds = await have_merged(room, f"!fix {bug['report']}")
    assert holds(repo, bug["check"])
    print(
        f"  {asked.body.splitlines()[0]} Asked after {seconds:.0f} s; merged; the check passes.", flush=True
    )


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
    print(f"Under 30 commits, no model: asked after {seconds:.0f} s; the revert is merged.")


async def main(data):
    bugs = load_bugs(data)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        async with own_synapse(folder / "synapse") as synapse:
            async with open_office(
                synapse, folder / "home", model=True, matrix={"encrypt_rooms": True}
            ) as office:
                for bug in bugs:
                    await fix_bug(office, bug, folder / "releases")
            async with open_office(synapse, folder / "keyless") as office:
                sqlparse = next(bug for bug in bugs if bug["package"] == "sqlparse")
                await revert_regression(office, sqlparse, folder / "regression")


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
