"""What holds for a job wherever it runs."""

import asyncio

import pytest

from agents.jobs.channel import Remark
from agents.jobs.gates import RunGate
from agents.jobs.repository import Clone, Dismantle, FetchBase, KeepPatch
from agents.jobs.search import Locate
from config.build import Build
from config.log import about
from config.problem import Problem, Transient
from tests.support.jobs import Ask, Fail, Look, Shell, Spend
from tests.support.patchroom import broken_repo
from tests.support.pools import open_desk, until
from tests.support.repos import commit, git, make_repo


@pytest.fixture(params=["local", "temporal"])
async def desk(request, tmp_path):
    jobs = request.getfixturevalue("fleet")[0] if request.param == "temporal" else {}
    async with open_desk(tmp_path / "home", tmp_path / "source", jobs=jobs) as opened:
        yield opened


async def test_questions_problems_and_large_values_cross_the_channel(desk):
    answers = await desk.start(Ask(questions=("first", "second", "forbidden")))
    assert answers == ["echo first", "echo second", "That is not for you."]

    with pytest.raises(Transient, match="Later") as passing:
        await desk.start(Fail(how="passing"))
    assert passing.value.retry_after == 12
    for how, words in (("lasting", "No."), ("fault", "fault of its own")):
        with pytest.raises(Problem, match=words) as lasting:
            await desk.start(Fail(how=how))
        assert not isinstance(lasting.value, Transient)

    with about(card="api-7"):
        seen = await desk.start(Look(text="é" * 3_000_000))
    assert (seen["subject"]["card"], len(seen["text"])) == ("api-7", 3_000_000)
    assert (await desk.pool.run(None, Look(text="no team")))["text"] == "no team"


async def test_a_job_is_followed_steered_held_to_its_budget_and_stopped(desk, cues):
    await desk.choose(day_tokens=200)
    line = desk.line()
    job = desk.start(Spend(cues=cues, requests=5), line)
    await until(lambda: "request 1" in line.doing)
    line.remarks.put_nowait(Remark(person="@ada:x", text="Keep the API"))
    (cues / "answer-1").touch()
    await until(lambda: "request 2" in line.doing)
    assert await desk.requests() == 1
    (cues / "answer-2").touch()
    done = await job
    assert (done.requests, done.remarks, await desk.requests()) == (2, ("Keep the API",), 2)

    await desk.choose()
    job = desk.start(Spend(cues=cues, requests=5), line)
    await until(lambda: "request 3" in line.doing)
    job.cancel()
    await until((cues / "stopped").exists)


async def test_a_job_has_its_commits_and_those_that_it_makes_reach_the_clone(desk, tmp_path):
    source = broken_repo(tmp_path / "source")
    make_repo(tmp_path / "library", {"lib.txt": "from the submodule\n"})
    git(source, "-c", "protocol.file.allow=always", "submodule", "add", tmp_path / "library", "library")
    commit(source, {}, "Add the library")
    git(source, "tag", "-a", "v1", "-m", "One", "main~1")
    await desk.start(Clone())
    base = await desk.start(FetchBase(branch="", build=Build()))

    command = "cat library/lib.txt; git describe --abbrev=0; head -c 900000 /dev/urandom >made.bin"
    output, made = await desk.start(Shell(commit=base.commit, command=command))
    assert output.split("\n")[:2] == ["from the submodule", "v1"]
    patch = await desk.start(KeepPatch(name="api-1", base=base.commit, commit=made))
    assert [change.path for change in patch.changes] == ["made.bin"]

    git(source, "tag", "-d", "v1")
    git(source, "tag", "-a", "v1/again", "-m", "Two")
    await desk.start(Clone())
    output, _ = await desk.start(Shell(commit=made, command="git tag; wc -c <made.bin"))
    assert output.split() == ["v1/again", "900000"]

    assert (await desk.start(RunGate(recipe=base.recipe, commit=made))).state == "red"
    assert (await desk.start(Locate(commit=made, text="half() drops the fraction")))[0].path == "calc.py"


async def test_dismantling_a_team_stops_its_jobs(desk, cues):
    job = desk.start(Spend(cues=cues, requests=1))
    await until(lambda: list(cues.glob("asked-*")))
    await desk.start(Dismantle(save_as=None))
    await until((cues / "stopped").exists)
    job.cancel()
    await asyncio.gather(job, return_exceptions=True)
