import asyncio
import os
import secrets
import sys
import time
from types import SimpleNamespace

import psutil
import pytest

from agents.workspace import process
from agents.workspace.caps import Meter
from agents.workspace.outcome import Outcome
from config.build import Build
from tests.support.workspaces import Team


@pytest.fixture
def sleeper():
    """A command that can be told from every other process on the machine."""
    return f"sleep 60.{secrets.randbelow(10**9)}"


def running(command):
    return [p for p in psutil.process_iter(["cmdline"]) if " ".join(p.info["cmdline"] or []) == command]


async def until(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.02)


@pytest.mark.parametrize(
    ("cap", "limit", "command", "doubled"),
    [
        ("timeout", "1s", "true", "2s"),
        ("memory", "40MB", "python -c \"import time; x = b'x' * 80_000_000; time.sleep(60)\"", "80MB"),
        ("processes", 20, "for i in $(seq 30); do sleep 60 & done", "40"),
        ("disk", "1MB", "head -c 50000000 /dev/zero >$TMPDIR/big", "2MB"),
        ("output", "1MB", "head -c 3000000 /dev/zero", "2MB"),
    ],
)
async def test_a_cap_stops_the_command_and_says_how_to_raise_it(
    tmp_path, sandboxed, sleeper, cap, limit, command, doubled
):
    team = Team(tmp_path, {"a": ""}, sandboxed=sandboxed)
    outcome = await team.run(f"setsid {sleeper} & {command}; wait", **{cap: limit})
    assert (outcome.cap, outcome.ok) == (cap, False)
    assert f"`!set {cap} {doubled}`" in outcome.cap_message(Build(**{cap: limit}))
    assert not running(sleeper)


async def test_long_output_keeps_its_start_and_its_end(team):
    output = (await team.run("echo first; seq 200000; printf 'last\\377' >&2")).output
    assert output.startswith("first\n") and output.endswith("200000\nlast\ufffd")
    assert len(output) < 201_000


async def test_a_long_command_reports_its_latest_line(team, monkeypatch):
    monkeypatch.setattr(process, "_PROGRESS_PAUSE", 0.02)
    seen = []
    async with team.tree() as tree:
        run = asyncio.create_task(
            tree.run("echo a; echo '[ 42%]'; until [ -e go ]; do sleep .02; done", progress=seen.append)
        )
        await until(lambda: "[ 42%]" in seen)
        tree.write("go", b"")
        assert (await run).ok


async def test_a_daemon_ends_with_its_command_and_with_a_cancellation(tmp_path, sandboxed, sleeper):
    team = Team(tmp_path, {"a": ""}, sandboxed=sandboxed)
    assert (await team.run(f"(setsid {sleeper} &); exit 7")).exit_code == 7
    assert not running(sleeper)
    job = asyncio.create_task(team.run(f"(setsid {sleeper} &); sleep 60"))
    await until(lambda: running(sleeper))
    job.cancel()
    await asyncio.wait([job])
    assert not running(sleeper)
    assert not list((team.workspace.root / "trees").iterdir())


WORKER = """
import asyncio, pathlib, sys
from tests.support.workspaces import Team
team = Team(pathlib.Path(sys.argv[1]), {"a": ""}, sandboxed=sys.argv[2] == "True")
asyncio.run(team.run(f"(setsid {sys.argv[3]} &); sleep 60"))
"""


async def test_a_killed_worker_leaves_no_process_and_its_tree_is_cleared_later(
    tmp_path, sandboxed, sleeper, pytestconfig
):
    arguments = ("-c", WORKER, str(tmp_path), str(sandboxed), sleeper)
    worker = await asyncio.create_subprocess_exec(sys.executable, *arguments, cwd=pytestconfig.rootpath)
    try:
        await until(lambda: running(sleeper))
        team = Team(tmp_path, {}, sandboxed=sandboxed)
        (tree,) = (team.workspace.root / "trees").iterdir()
        os.utime(tree, (0, 0))
        await team.run("true")
        assert tree.exists()
    finally:
        worker.kill()
        await worker.wait()
    await until(lambda: not running(sleeper))
    await team.run("true")
    assert not tree.exists()


def test_a_command_may_not_take_over_half_of_the_free_space(tmp_path, monkeypatch):
    free = [4_000_000]
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=free[0]))
    meter = Meter(Build(), tmp_path)
    time.sleep(0.02)
    for size, too_much in (1_500_000, False), (2_500_000, True):
        (tmp_path / "output").write_bytes(os.urandom(size))
        free[0] = 4_000_000 - size
        assert meter.wrote_too_much() == too_much
    assert "free space" in Outcome(exit_code=137, output="", seconds=1, cap=meter.disk_cap).cap_message(
        Build()
    )
