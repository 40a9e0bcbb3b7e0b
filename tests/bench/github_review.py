"""Peak memory, process by process, after reviews of ever larger pull requests. Takes no arguments."""

import time

import psutil

from tests.bench.stage import on_synapse, peak_megabytes
from tests.bench.table import Row, show
from tests.support.github.office import github_office

SIZES = (30, 300, 3000)
LINES = 100


async def reviews(office):
    room = await office.team("calc", office.project.name)
    chat = psutil.Process(office.bots.process.pid)
    for card, size in enumerate(SIZES, 1):
        files = {
            f"package{n // 100}/module{n}.py": "".join(
                f"VALUE_{n}_{line} = {n * line}\n" for line in range(LINES)
            )
            for n in range(size)
        }
        pull = office.project.open_pull(f"Add {size} modules", files)
        start = time.perf_counter()
        await room.send(f"!review #{pull.number}")
        await room.expect("summary", card=f"calc-{card}")
        assert f"files: {size:,}" in pull.comments[0]["body"]
        (worker,) = (child for child in chat.children() if "agents.jobs.worker" in child.cmdline())
        took = time.perf_counter() - start
        peaks = f"{peak_megabytes(chat.pid):.0f} and {peak_megabytes(worker.pid):.0f} MB"
        yield Row(
            f"A review of {size:,} files: time, the chat's and the worker's peak", f"{took:.0f} s, {peaks}"
        )


@on_synapse
async def measure(synapse, folder):
    async with github_office(synapse, folder, model=True, poll="1h") as office:
        return [row async for row in reviews(office)]


if __name__ == "__main__":
    show(measure())
