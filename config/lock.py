"""One bot process a home."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from config.home import Home
from config.problem import Problem


class AlreadyRunning(Problem):
    pass


@contextmanager
def locked(home: Home) -> Iterator[None]:
    home.root.mkdir(mode=0o700, parents=True, exist_ok=True)
    with home.lock.open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise AlreadyRunning(
                f"Patchroom is already running in {home.root}. Stop it, or use another --home."
            ) from None
        yield
