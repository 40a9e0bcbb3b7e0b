"""Erases the files of a home that can be made again. It is safe beside running jobs, which lock theirs."""

import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from agents.workspace.folder import erase
from agents.workspace.locks import try_lock
from config.home import Home

HOUR = 3600
UNUSED_FOR = 30 * 24 * HOUR
LARGEST_LOG = 10 * 2**20

# A younger folder may be about to get its lock.
_YOUNG = 60


def workspaces(home: Home) -> list[Path]:
    return sorted(home.workspace(0).parent.glob("*/"))


def sweep_files(home: Home, unused_for: float = UNUSED_FOR) -> None:
    with suppress(OSError):
        if home.log.stat().st_size > LARGEST_LOG:
            home.log.replace(f"{home.log}.1")
    forget_gates(home, unused_for)
    for workspace in workspaces(home):
        # A teardown may take it away meanwhile, and on a full disk even a move can fail.
        with suppress(OSError):
            _sweep(workspace, unused_for)


def forget_gates(home: Home, unused_for: float = 0) -> None:
    """The results that a workspace remembers, so that it needn't run a gate twice on one tree."""
    for workspace in workspaces(home):
        with suppress(OSError):
            for result in workspace.glob("cache/gates/*"):
                if not (unused_for and _newer(result, unused_for)):
                    result.unlink()


def erase_abandoned(folders: Iterable[Path]) -> None:
    """Those whose maker holds a lock on them for as long as it lives."""
    for folder in folders:
        with suppress(OSError):
            if not _newer(folder, _YOUNG):
                with try_lock(folder) as abandoned:
                    if abandoned:
                        erase(folder)


def _sweep(workspace: Path, unused_for: float) -> None:
    trees, index = workspace / "trees", workspace / "cache" / "search"
    with try_lock(index / "lock") as unused:
        segments = [*index.glob("*.*")] if unused else []
        if not any(_newer(segment, unused_for) for segment in segments):
            for segment in segments:
                segment.unlink()
    for environment in workspace.glob("environments/*/"):
        if not _newer(environment, unused_for):
            with try_lock(environment) as unused:
                if unused:
                    # Moved first, so that a crash can't leave half an environment in the cache.
                    trees.mkdir(exist_ok=True)
                    erase(environment.rename(trees / secrets.token_hex(6)))
    erase_abandoned(trees.glob("*/"))
    clone = workspace / "repository.git"
    # What a killed git leaves. A living one is stopped after half an hour.
    for leftover in (*clone.glob("index-*/"), *clone.glob("objects/pack/tmp_*")):
        if not _newer(leftover, HOUR):
            erase(leftover)


def _newer(path: Path, seconds: float) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime < seconds
