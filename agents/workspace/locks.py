"""Locks between processes, which the kernel releases when their holder dies."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path


@contextmanager
def try_lock(path: Path, *, shared: bool = False) -> Iterator[bool]:
    """Locks a file or folder if it exists and is free, and says whether it did."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        yield False
        return
    try:
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
        except BlockingIOError:
            held = False
        else:
            held = path.exists()
        yield held
    finally:
        os.close(descriptor)


@asynccontextmanager
async def locked(path: Path) -> AsyncIterator[None]:
    """Polls, because a thread that waits in flock cannot be cancelled."""
    while True:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        with try_lock(path) as held:
            if held:
                yield
                return
        await asyncio.sleep(0.02)
