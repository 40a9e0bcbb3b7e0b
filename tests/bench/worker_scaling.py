"""Throughput of waiting-bound jobs on 1, 2 and 4 Temporal workers, and what Temporal adds to one job.

Each worker takes two jobs at once. A job names a commit, as a gate does, and then waits for a second.
"""

import asyncio
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from agents.jobs.repository import Clone
from tests.bench.table import Row, at_least, show
from tests.support.jobs import Wait
from tests.support.patchroom import calc_repo
from tests.support.pools import open_desk
from tests.support.repos import git
from tests.support.temporal import TemporalServer, Worker

JOBS, SLOTS = 32, 2


async def timed(desk, job, count):
    began = time.perf_counter()
    pids = await asyncio.gather(*(desk.start(job) for _ in range(count)))
    return time.perf_counter() - began, set(pids)


async def rows(folder, stack):
    jobs = stack.enter_context(TemporalServer()).jobs()
    source = calc_repo(folder / "source")
    job = Wait(seconds=1, commit=git(source, "rev-parse", "HEAD"))
    rates, workers = {}, []
    async with open_desk(folder / "home", source, jobs=jobs) as desk:
        await desk.start(Clone())
        for count in (1, 2, 4):
            while len(workers) < count:
                worker = Worker(folder / f"worker-{len(workers)}", jobs, "--jobs", str(SLOTS))
                workers.append(await asyncio.to_thread(stack.enter_context(worker).ready))
            # The new workers get their copies of the repository.
            await timed(desk, job, count * SLOTS)
            seconds, pids = await timed(desk, job, JOBS)
            assert pids == {worker.pid for worker in workers}
            rates[count] = JOBS / seconds
        empty = [(await timed(desk, job.but(seconds=0), 1))[0] for _ in range(20)]
    return [
        Row("Jobs a second on 1, 2 and 4 workers", ", ".join(f"{rate:.2f}" for rate in rates.values())),
        at_least("Throughput of 4 workers over 1", rates[4] / rates[1], 3.2, "×"),
        Row("An empty job through Temporal, median", f"{statistics.median(empty) * 1000:.0f} ms"),
    ]


def measure() -> list[Row]:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        return asyncio.run(rows(Path(folder), stack))


if __name__ == "__main__":
    show(measure())
