"""Peak memory, process by process, after reviews of ever larger pull requests. Takes no arguments."""

import asyncio
import re
import tempfile
import time
from pathlib import Path

import psutil

from tests.support.github.office import github_office
from tests.support.synapse import own_synapse

SIZES = (30, 300, 3000)
LINES = 100


def peak_mb(process):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[1]) // 1024


async def measure(office):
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
        print(
            f"{size:,} files: chat {peak_mb(chat)} MB, worker {peak_mb(worker)} MB, {took:.0f} s", flush=True
        )


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with (
            own_synapse(Path(folder, "synapse")) as synapse,
            github_office(synapse, Path(folder), model=True, poll="1h") as office,
        ):
            await measure(office)


if __name__ == "__main__":
    asyncio.run(main())
