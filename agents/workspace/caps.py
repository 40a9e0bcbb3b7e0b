"""Measures what a running command uses. bubblewrap has no caps of its own, and rlimits miss root and Node."""

import asyncio
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from agents.workspace.folder import walk
from agents.workspace.outcome import Cap
from config.build import Build

_PAUSE = 0.2
_DISK_PAUSE = 30
# Threads of their own, so that a cap never waits behind another team's work.
_WATCHERS = ThreadPoolExecutor(max_workers=16, thread_name_prefix="caps")


class Meter:
    def __init__(self, build: Build, folder: Path) -> None:
        self._build = build
        self._folder = folder
        # The file system's own clock, which is coarser than `time.time`.
        folder.touch()
        self._started = folder.stat().st_ctime_ns
        self._free = shutil.disk_usage(folder).free
        self._walked = time.monotonic()
        # A full disk would stop every team.
        self._most = min(build.disk, self._free // 2)
        self.disk_cap: Cap = "disk" if self._most == build.disk else "space"

    async def watch(self, pid: int) -> Cap:
        """Returns once the descendants of `pid` pass a cap."""
        while True:
            await asyncio.sleep(_PAUSE)
            if cap := await asyncio.get_running_loop().run_in_executor(_WATCHERS, self._passed, pid):
                return cap

    def _passed(self, pid: int) -> Cap | None:
        try:
            family = psutil.Process(pid).children(recursive=True)
        except psutil.Error:
            return None
        if len(family) > self._build.processes:
            return "processes"
        # Resident sizes count shared pages many times. The exact figure is slow, so it only confirms.
        if all(_memory(family, exact=exact) > self._build.memory for exact in (False, True)):
            return "memory"
        return self.disk_cap if self.wrote_too_much() else None

    def wrote_too_much(self) -> bool:
        # Free space is the cheap sign, but other programs move it too.
        shrunk = self._free - shutil.disk_usage(self._folder).free
        if shrunk < self._most / 2 and time.monotonic() - self._walked < _DISK_PAUSE:
            return False
        written = {}
        for _, entry in walk(self._folder):
            with suppress(OSError):
                about = entry.stat(follow_symlinks=False)
                if about.st_ctime_ns > self._started:
                    written[about.st_ino] = about.st_blocks * 512
        self._walked = time.monotonic()
        return sum(written.values()) > self._most


def _memory(family: list[psutil.Process], *, exact: bool) -> int:
    total = 0
    for process in family:
        with suppress(psutil.Error):
            held = process.memory_info().rss
            with suppress(psutil.AccessDenied):
                held = process.memory_full_info().pss if exact else held
            total += held
    return total
