"""Erases the files of a home that can be made again. It is safe beside running jobs, which lock theirs."""

import secrets
import time
from contextlib import suppress
from pathlib import Path

from agents.workspace.folder import erase
from agents.workspace.locks import try_lock
from config.home import Home

HOUR = 3600
UNUSED_FOR = 30 * 24 * HOUR
LARGEST_LOG = 10 * 2**20

# A younger tree may be about to get its lock.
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


def _sweep(workspace: Path, unused_for: float) -> None:
    environments, trees, index = (
        workspace / "environments",
        workspace / "trees",
        workspace / "cache" / "search",
    )
    # Searching leaves no trace, but a team that searches also fetches.
    idle = not _newer(workspace / "repository.git.lock", unused_for)
    for segment in index.glob("*.*") if idle else ():
        if not _newer(segment, unused_for):
            with try_lock(index / "lock") as unused:
                if unused:
                    segment.unlink()
    for environment in environments.glob("*/"):
        if not _newer(environment, unused_for):
            with try_lock(environment) as unused:
                if unused:
                    # Moved first, so that a crash can't leave half an environment in the cache.
                    trees.mkdir(exist_ok=True)
                    erase(environment.rename(trees / secrets.token_hex(6)))
    for tree in trees.glob("*/"):
        if not _newer(tree, _YOUNG):
            with try_lock(tree) as abandoned:
                if abandoned:
                    erase(tree)
    clone = workspace / "repository.git"
    # What a killed git leaves. A living one is stopped after half an hour.
    for leftover in (*clone.glob("index-*/"), *clone.glob("objects/pack/tmp_*")):
        if not _newer(leftover, HOUR):
            erase(leftover)


def _newer(path: Path, seconds: float) -> bool:
    return path.exists() and time.time() - path.stat().st_mtime < seconds
