"""The real opencode, in the sandbox. It takes seconds to start, so each test asks a lot of one run."""

import asyncio
import os
import socket
from pathlib import Path

import psutil
import pytest

from agents.jobs.channel import Remark
from config.problem import Transient
from tests.support.model import Refusal, call
from tests.support.repos import git

OPENCODE = (str(Path(__file__).parents[4] / ".tools/bin/opencode"), "acp")
FIX = call("edit", filePath="/sandbox/tree/calc.py", oldString="a - b", newString="a + b")


def bash(command):
    return call("bash", command=command, description="A command")


async def test_opencode_fixes_a_bug_through_a_rate_limit_and_hears_a_person(model, team, channel, attempt_by):
    def while_ada_writes(_):
        channel.waiting.append(Remark(person="ada", text="Add NEWS too."))
        return bash("python -c 'import calc; print(calc.add(20, 22))'")

    made = await attempt_by(
        OPENCODE,
        Refusal(429),
        FIX,
        while_ada_writes,
        bash("echo Fixed. > NEWS"),
        "All done.\n\n**Subject:** Make add() add\n\nIt subtracted.",
    )
    repository = team.workspace.repository
    assert git(repository.path, "log", "-1", "--format=%P %B", made.commit) == (
        f"{team.base} Make add() add\n\nIt subtracted."
    )
    assert {change.path for change in await repository.changes(team.base, made.commit)} == {"calc.py", "NEWS"}
    heard = model.requests[3]
    assert heard.news.startswith("42")
    assert "ada wrote:\n```\nAdd NEWS too." in heard.news
    assert heard.text.count("add(2, 2) gives 0.") == 1
    assert (made.stopped, channel.usage.requests, channel.usage.tokens) == ("", 4, 4400)
    assert {"editing calc.py", "running echo Fixed. > NEWS"} <= set(channel.doing)


async def test_opencode_reads_no_key_reaches_no_listener_and_dies_when_cancelled(
    model, attempt_by, tmp_path, monkeypatch
):
    monkeypatch.setenv("OPENAI_API_KEY", "planted-in-the-environment")
    (tmp_path / "key").write_text("planted-in-a-file")
    marker = f"1000.{os.getpid()}"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        ports = f"{listener.getsockname()[1]} {model.url.split(':')[2].removesuffix('/v1')} 3128"
        look = f"env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline /sandbox/bin/start {tmp_path}/key"
        working = asyncio.create_task(
            attempt_by(
                OPENCODE,
                bash(f"({look}) 2>&1 | grep -aoE 'planted-[a-z0-9-]+|patchroom-[0-9a-f]{{32}}' | sort -u"),
                bash(f"for p in {ports}; do (: </dev/tcp/127.0.0.1/$p) 2>&- && echo open || echo shut; done"),
                bash(f"setsid sleep {marker} & sleep {marker}"),
            )
        )
        while len(sleepers(marker)) < 2:
            assert not (await asyncio.wait([working], timeout=0.2))[0], working.result()
        family = sleepers(marker) + sleepers(marker)[0].parents()
        started = [process for process in family if process.name() in ("opencode", "sleep")]
        names = [process.name() for process in started]
        working.cancel()
        with pytest.raises(asyncio.CancelledError):
            await working
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    [only_key] = model.requests[1].news.split()
    assert only_key.startswith("patchroom-")
    assert model.requests[2].news.split() == ["shut", "shut", "open"]
    assert "opencode" in names
    assert not psutil.wait_procs(started, timeout=10)[1]


def sleepers(marker):
    return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == ["sleep", marker]]


async def test_opencode_is_warned_and_then_stopped_for_repeating_and_its_work_is_kept(model, attempt_by):
    made = await attempt_by(OPENCODE, FIX, *[bash("cat calc.py")] * 20)
    assert made.stopped == "repeating"
    assert made.commit
    assert "You are repeating calls" in model.requests[-1].text
    assert len(model.requests) < 15


async def test_an_outage_that_outlasts_the_retries_of_opencode_is_transient(model, attempt_by):
    model.always("agent", Refusal(503, "Come back later."))
    with pytest.raises(Transient, match="Come back later"):
        await attempt_by(OPENCODE)
    assert len(model.requests) > 1
