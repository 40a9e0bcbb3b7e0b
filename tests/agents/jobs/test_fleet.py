"""What only jobs on Temporal do."""

import asyncio
import os
import signal
import time
from contextlib import AsyncExitStack, asynccontextmanager, suppress

import pytest
from temporalio.client import Client, WorkflowExecutionStatus
from temporalio.service import RPCError

from agents.jobs.channel import Remark
from agents.jobs.fleet import copies, posting
from agents.jobs.fleet.worker import serve
from agents.jobs.gates import RunGate
from agents.jobs.repository import Clone
from agents.upkeep import space
from agents.workspace.recipe import Recipe
from bot.cli import doctor
from bot.demo.ports import free_port
from config.home import Home
from config.log import about
from config.problem import Problem, Transient
from config.redaction import Redactor
from config.settings import Settings
from storage import postings
from tests.support.jobs import Glance, Look, LookAsModel, Shell, Spend, Wait
from tests.support.patchroom import PATIENCE
from tests.support.pools import open_desk, until
from tests.support.record import add_team
from tests.support.repos import commit, git, make_repo
from tests.support.temporal import TemporalServer, Worker

EARLY, LATE = (Remark(person="@ada:x", text=text) for text in ("early", "late"))


def pids(cues, request=1):
    return [int(cue.name.rpartition("-")[2]) for cue in cues.glob(f"asked-{request}-by-*")]


@asynccontextmanager
async def worker_here(folder, jobs):
    """In this process, which is cheaper where no test kills it."""
    settings = Settings(jobs=jobs, sandbox="none")
    serving = asyncio.create_task(serve(Home(folder), settings, Redactor(), lambda: None))
    try:
        yield
    finally:
        serving.cancel()
        await asyncio.wait([serving])


async def stop_the_bots(desk, job):
    desk.pool.leave()
    job.cancel()
    await asyncio.gather(job, return_exceptions=True)


async def all_forgotten(desk):
    async def none_left():
        return not await desk.db.read(postings.every)

    await until(none_left)


async def notice(desk, words):
    async def said():
        return [text for text in await desk.notices() if words in text]

    return await until(said)


async def test_a_restarted_bot_picks_up_its_job_and_is_charged_once(fleet, tmp_path, cues):
    spend = Spend(cues=cues, requests=3)
    async with open_desk(tmp_path / "home", jobs=fleet[0]) as desk:
        job = desk.start(spend, line := desk.line())
        line.remarks.put_nowait(EARLY)
        (cues / "answer-1").touch()
        await until(lambda: "request 2" in line.doing)
        await stop_the_bots(desk, job)
        assert await desk.requests() == 1
    (cues / "answer-2").touch()
    await until((cues / "spent-2").exists)

    # The step starts again with what was said meanwhile.
    async with open_desk(tmp_path / "home", jobs=fleet[0]) as desk:
        job = desk.start(spend.but(remarks=(EARLY, LATE)), line := desk.line())
        await until(lambda: "request 3" in line.doing)
        await stop_the_bots(desk, job)
        assert await desk.requests() == 2
    (cues / "answer-3").touch()
    await until((cues / "spent-3").exists)

    async with open_desk(tmp_path / "home", jobs=fleet[0]) as desk:
        done = await desk.start(spend.but(remarks=(EARLY, LATE)))
        assert (done.requests, done.remarks, await desk.requests()) == (3, ("early", "late"), 3)
        await all_forgotten(desk)


async def test_a_job_that_nobody_asks_for_again_is_stopped_and_still_charged(fleet, tmp_path, cues):
    async with open_desk(tmp_path / "home", jobs=fleet[0]) as desk:
        job = desk.start(Spend(cues=cues, requests=1))
        await until(lambda: pids(cues))
        await stop_the_bots(desk, job)
    async with open_desk(tmp_path / "home", jobs=fleet[0] | {"heartbeat": "1s"}) as desk:
        await until((cues / "stopped").exists)
        await until(desk.requests)
        await all_forgotten(desk)
        assert await desk.requests() == 1


async def test_a_worker_that_is_cut_off_from_the_bots_is_stopped_through_temporal(fleet, tmp_path, cues):
    async with open_desk(tmp_path / "home", jobs=fleet[0]) as desk:
        job = desk.start(Spend(cues=cues, requests=1))
        await until(lambda: pids(cues))
        await stop_the_bots(desk, job)
    elsewhere = fleet[0] | {"heartbeat": "1s", "listen": f"127.0.0.1:{free_port()}"}
    async with open_desk(tmp_path / "home", jobs=elsewhere) as desk:
        with pytest.raises(Transient, match="no longer the bots"):
            await desk.start(Spend(cues=cues, requests=1))
        await until((cues / "stopped").exists)


async def test_a_job_moves_on_from_a_killed_worker_and_from_a_stopped_one(temporal, tmp_path, cues):
    jobs = temporal.jobs(heartbeat="4s")
    spend = Spend(cues=cues, requests=2)
    async with AsyncExitStack() as stack:
        started = [stack.enter_context(Worker(tmp_path / name, jobs)) for name in "ab"]
        workers = {worker.ready().pid: worker for worker in started}
        async with open_desk(tmp_path / "home", jobs=jobs) as desk:
            job = desk.start(spend)
            (first,) = await until(lambda: pids(cues))
            (stored,) = await desk.db.read(postings.every)
            await stop_the_bots(desk, job)
        # Only a heartbeat can tell of this request.
        (cues / "answer-1").touch()
        await until((cues / "spent-1").exists)
        client = await Client.connect(temporal.address)

        async def heard():
            described = await client.get_workflow_handle(stored.id).describe()
            (pending,) = described.raw_description.pending_activities
            return b"tokens" in pending.heartbeat_details.SerializeToString()

        await until(heard)
        workers[first].kill()

        async with open_desk(tmp_path / "home", jobs=jobs) as desk:
            job = desk.start(spend, line := desk.line())
            line.remarks.put_nowait(EARLY)
            (second,) = await until(lambda: pids(cues, 2))
            workers[second].process.send_signal(signal.SIGTERM)
            assert await asyncio.to_thread(workers[second].process.wait) == 0
            await stack.enter_async_context(worker_here(tmp_path, jobs))
            await until(lambda: len(pids(cues, 2)) == 2)
            (cues / "answer-2").touch()
            done = await job
            assert {first, second, done.pid} == {*workers, os.getpid()}
            assert (done.remarks, await desk.requests()) == (("early",), 1 + 2 + 2)


async def test_a_job_that_keeps_losing_workers_ends(fleet, tmp_path, monkeypatch):
    monkeypatch.setattr(posting, "MOST_WORKERS", 1)
    source = make_repo(tmp_path / "source", {})
    async with open_desk(tmp_path / "home", source, jobs=fleet[0]) as desk:
        await desk.start(Clone())
        # A file where its copies belong makes the worker fail as it would on a broken disk.
        copies_at = fleet[1].home / "worker"
        copies_at.mkdir(exist_ok=True)
        copies_at.rename(tmp_path / "aside")
        copies_at.touch()
        try:
            with pytest.raises(Problem, match="a worker was lost, or failed"):
                await desk.start(Wait(seconds=0, commit=git(source, "rev-parse", "HEAD")))
        finally:
            copies_at.unlink()
        await all_forgotten(desk)


async def test_the_history_holds_neither_payloads_nor_secrets(fleet, temporal, tmp_path):
    settings = {
        "jobs": fleet[0],
        "github": {"token": "github-token-value"},
        "matrix": {"homeserver": "https://matrix.example.org", "shared_secret": "matrix-secret-value"},
        "model_api_key": "model-key-value",
        "registry_credentials": {"OURS": "our-registry-value", "THEIRS": "their-registry-value"},
    }
    ours = {"github-token-value", "matrix-secret-value", "model-key-value", fleet[0]["key"]}
    ours |= {"our-registry-value", "their-registry-value"}
    text = "confidential " * 300_000
    async with open_desk(
        tmp_path / "home", "https://ada:source-password@example.org/api", **settings
    ) as desk:
        gate = await desk.start(Look(text=text, recipe=Recipe(credentials=("OURS",))))
        coder = await desk.start(LookAsModel(text=text))
        ids = [stored.id for stored in await desk.db.read(postings.every)]
        await all_forgotten(desk)
    assert ours & {*gate["secrets"]} == {"our-registry-value"}
    assert ours & {*coder["secrets"]} == {"model-key-value"}

    handle = (await Client.connect(temporal.address)).get_workflow_handle(ids[-1])
    assert (await handle.describe()).status is WorkflowExecutionStatus.COMPLETED
    history = b"".join(event.SerializeToString() for event in (await handle.fetch_history()).events)
    assert b"patchroom-shift" in history and len(history) < 5000
    assert not [word for word in (*ours, "confidential", "source-password") if word.encode() in history]


async def test_a_team_that_fills_the_workers_holds_up_neither_searches_nor_other_teams(
    fleet, temporal, tmp_path
):
    client = await Client.connect(temporal.address)
    folders = [tmp_path / str(number) for number in range(10)]
    # The bots' own `jobs_at_once` is no limit to a worker's three.
    async with open_desk(tmp_path / "home", jobs=fleet[0], jobs_at_once=1) as desk:
        spending = {}
        for folder in folders:
            folder.mkdir()
            spending[folder] = desk.start(Spend(cues=folder, requests=1))
        await until(lambda: sum(map(bool, map(pids, folders))) == 3)
        assert await desk.start(Glance(seconds=0)) == fleet[1].pid

        other = await desk.db.write(add_team, "web")
        quiet = asyncio.create_task(desk.pool.run(other, Wait(seconds=0)))

        async def all_queued():
            ids = [p.id for p in await desk.db.read(postings.every) if "Glance" not in p.id]
            with suppress(RPCError):
                found = [await client.get_workflow_handle(id).describe() for id in ids]
                return sum(len(each.raw_description.pending_activities) for each in found) == 11

        await until(all_queued)
        for folder in list(filter(pids, folders))[:2]:
            spending[folder].cancel()
        await asyncio.wait_for(quiet, PATIENCE)

        for job in spending.values():
            job.cancel()
        await asyncio.gather(*spending.values(), return_exceptions=True)
        await all_forgotten(desk)
        # Each was stopped in the middle of a request.
        assert await desk.requests() == sum(map(bool, map(pids, folders)))


async def test_the_room_hears_once_why_work_waits(tmp_path):
    server = TemporalServer()
    jobs = server.jobs(heartbeat="3s")
    async with open_desk(tmp_path / "home", jobs=jobs) as desk:
        await desk.choose(queue="gpu")
        line = desk.line()
        wanted, unwanted = desk.start(Wait(seconds=0), line), desk.start(Wait(seconds=0))
        await notice(desk, f"Temporal at {server.address} isn't answering")
        assert (line.doing, desk.pool.waiting()) == (["No worker has this yet"], 2)
        with server:
            assert len(await notice(desk, "patchroom worker --queue gpu")) == 1
            unwanted.cancel()
            async with worker_here(tmp_path, jobs | {"key": "another " * 5, "queue": "gpu"}):
                await notice(desk, "they hold another key")
            with Worker(tmp_path / "worker", jobs, "--queue", "gpu") as worker:
                assert await wanted == worker.pid
                await all_forgotten(desk)
    assert line.doing[-1] == ""


async def test_a_worker_with_a_full_disk_gives_no_result_and_the_room_hears_why(
    temporal, tmp_path, cues, monkeypatch
):
    """The disk fills just before the job ends, between two looks at it."""
    jobs, home, free = temporal.jobs(heartbeat="3s"), Home(tmp_path / "worker"), [10**12]
    monkeypatch.setattr(space, "free_in", lambda _: free[0])
    remembered = copies.cache_of(home).workspace(1) / "cache/gates/tree.json"
    remembered.parent.mkdir(parents=True)
    async with worker_here(home.root, jobs), open_desk(tmp_path / "home", jobs=jobs) as desk:
        job = desk.start(Spend(cues=cues, requests=1))
        await until(lambda: pids(cues))
        remembered.touch()
        free[0] = 0
        (cues / "answer-1").touch()
        await notice(desk, f"The disk of {home.root} is full")
        assert not job.done() and not remembered.exists()
        free[0] = 10**12
        await job
        assert await desk.requests() == 2


async def test_doctor_says_whether_a_worker_serves_the_queue(fleet):
    async def check(queue):
        (found,) = await doctor.workers(Settings(jobs=fleet[0] | {"queue": queue}))
        return found

    assert "patchroom worker --queue idle" in (await check("idle")).detail

    async def served():
        return (await check(fleet[0]["queue"])).ok

    await until(served)


async def test_a_workers_gate_is_a_span_of_its_step(fleet, collector, tmp_path):
    source, trace, step = make_repo(tmp_path / "source", {}), "7" * 32, "5" * 16
    async with open_desk(tmp_path / "home", source, jobs=fleet[0]) as desk:
        await desk.start(Clone())
        with about(team="api", card="api-7", trace=trace, span=step):
            await desk.start(RunGate(recipe=Recipe(gate="true"), commit=git(source, "rev-parse", "HEAD")))
        (span,) = await until(lambda: [span for span in collector.spans("gate") if span.trace == trace])
        await all_forgotten(desk)
    assert (span.parent, span.attributes["patchroom.card"]) == (step, "api-7")


async def test_a_worker_keeps_code_and_prunes_it_when_it_is_long_unused(fleet, tmp_path):
    whole = make_repo(tmp_path / "whole", {"old.txt": "old"})
    commit(whole, {"large.bin": os.urandom(500_000)})
    git(tmp_path, "clone", "--depth=1", whole.as_uri(), "source")
    source, home = tmp_path / "source", Home(fleet[1].home)
    known = {*home.root.glob("worker/teams/*")}
    async with open_desk(tmp_path / "home", source, jobs=fleet[0]) as desk:

        async def count_commits(head):
            await desk.start(Clone())
            return (await desk.start(Shell(commit=head, command="git rev-list --count HEAD")))[0].strip()

        assert await count_commits(git(source, "rev-parse", "HEAD")) == "1"
        head = commit(source, {"new.txt": "new"})
        assert [await count_commits(head), await count_commits(head)] == ["2", "2"]
        (folder,) = {*home.root.glob("worker/teams/*")} - known
        small, large = sorted(pack.stat().st_size for pack in folder.glob("repository.git/**/*.pack"))
        assert small < 1000 and large > 500_000
        await all_forgotten(desk)

        await copies.prune(home)
        assert folder.exists()
        os.utime(folder, (0, time.time() - 8 * 86400))
        await copies.prune(home)
        assert not list(folder.parent.glob(f"{folder.name}*"))
        assert await count_commits(head) == "2"
        await all_forgotten(desk)
