"""Runs one command under the caps, and leaves no process behind."""

import asyncio
import os
import re
import signal
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress

from agents.jobs.channel import Progress
from agents.workspace.caps import Meter
from agents.workspace.courtesy import own_group
from agents.workspace.outcome import Cap, Outcome
from agents.workspace.site import Site
from config.build import Build

HEAD_KEPT = 32_000
TAIL_KEPT = 168_000

_PROGRESS_PAUSE = 3
_COLOUR = re.compile(r"\x1b\[[0-9;?]{0,20}[A-Za-z]")


class _Output(asyncio.Protocol):
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.size = 0
        self.head = b""
        self.tail = bytearray()
        self.flooded = asyncio.Event()
        self.closed = asyncio.Event()

    def data_received(self, data: bytes) -> None:
        self.size += len(data)
        room = HEAD_KEPT - len(self.head)
        self.head += data[:room]
        self.tail += data[room:]
        del self.tail[:-TAIL_KEPT]
        if self.size > self.limit:
            self.flooded.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.closed.set()

    def text(self) -> str:
        left_out = self.size - len(self.head) - len(self.tail)
        gap = f"\n… {left_out:,} bytes left out …\n".encode() if left_out else b""
        return _COLOUR.sub("", (self.head + gap + self.tail).decode(errors="replace"))

    async def report(self, progress: Progress) -> None:
        shown = ""
        while True:
            await asyncio.sleep(_PROGRESS_PAUSE)
            lines = self.text()[-2000:].strip().splitlines()
            if lines and lines[-1] != shown:
                progress(shown := lines[-1])


async def run_capped(
    argv: Sequence[str],
    variables: Mapping[str, str],
    site: Site,
    build: Build,
    progress: Progress,
    pass_fds: Sequence[int] = (),
) -> Outcome:
    """Standard input is a lifeline: `argv` ends everything when it closes, as it does if we are killed."""
    started, meter, output = time.monotonic(), Meter(build, site.root), _Output(build.output)
    (read_end, write_end), (line, held_line) = os.pipe(), os.pipe()
    with os.fdopen(read_end, "rb", buffering=0) as pipe, os.fdopen(held_line, "wb") as lifeline:
        try:
            process = await asyncio.create_subprocess_exec(
                *argv,
                cwd=site.tree,
                env=variables,
                stdin=line,
                stdout=write_end,
                stderr=write_end,
                pass_fds=pass_fds,
                **own_group(),
            )
        finally:
            os.close(line)
            os.close(write_end)
        exited = asyncio.create_task(process.wait())
        flooded = asyncio.create_task(output.flooded.wait())
        overused = asyncio.create_task(meter.watch(process.pid))
        tasks = (exited, flooded, overused, asyncio.create_task(output.report(progress)))
        transport = None
        try:
            transport, _ = await asyncio.get_running_loop().connect_read_pipe(lambda: output, pipe)
            done, _ = await asyncio.wait(tasks, timeout=build.timeout, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for task in tasks:
                task.cancel()
            if site.sandboxed:
                # The group holds the namespace's first process, whose death ends all the others.
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
            lifeline.close()
            try:
                code = await process.wait()
                with suppress(TimeoutError):
                    await asyncio.wait_for(output.closed.wait(), 10 if transport else 0)
            finally:
                if transport:
                    transport.close()
    cap: Cap | None = None if done else "timeout"
    for finished in done:
        finished.result()
    if output.flooded.is_set():
        cap = "output"
    elif overused in done:
        cap = overused.result()
    elif await asyncio.to_thread(meter.wrote_too_much):
        cap = meter.disk_cap
    seconds = time.monotonic() - started
    return Outcome(
        exit_code=code if code >= 0 else 128 - code, output=output.text(), seconds=seconds, cap=cap
    )
