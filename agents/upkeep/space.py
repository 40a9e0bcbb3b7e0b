"""How much of a disk is free, and whether that is enough for work."""

import os
import shutil
from pathlib import Path

MB = 10**6

_FLOOR = 256 * MB
_FEWEST_INODES = 200
# Bytes a second.
_FASTEST_WRITER = 2000 * MB


def free_in(folder: Path) -> int:
    about = os.statvfs(folder)
    no_inodes = about.f_files and about.f_favail < _FEWEST_INODES
    return 0 if no_inodes else about.f_bavail * about.f_frsize


def floor_of(folder: Path) -> int:
    """Work stops below it, and goes on at twice as much."""
    return min(_FLOOR, shutil.disk_usage(folder).total // 10)


def shortage_in(folder: Path) -> str | None:
    free, floor = free_in(folder), floor_of(folder)
    if free >= floor:
        return None
    return f"The disk of {folder} is full: {free // MB} MB are free, and work needs {2 * floor // MB} MB."


def seconds_to_next_look(folder: Path) -> float:
    """Soon enough that the fastest writer can't fill the disk unseen."""
    return min(max(free_in(folder) / _FASTEST_WRITER, 0.1), 10)
