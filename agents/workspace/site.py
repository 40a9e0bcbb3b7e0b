"""The folders of one tree, on the host and as its commands see them."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import ParamSpec, TypeVar

from agents.workspace.folder import erase
from agents.workspace.locks import try_lock

# Every sandbox has its tree at the same path, so one editable install serves them all.
INSIDE = Path("/sandbox")
WRITABLE = ("tree", "scratch", "home", "tmp", "shm")

# About 2,000 files. Nobody is kept waiting while so large a tree is erased.
_LARGE_INDEX = 200_000

_P = ParamSpec("_P")
_T = TypeVar("_T")


@dataclass(frozen=True)
class Site:
    root: Path
    sandboxed: bool

    @property
    def inside(self) -> Path:
        return INSIDE if self.sandboxed else self.root

    @property
    def tree(self) -> Path:
        return self.root / "tree"

    @property
    def env(self) -> Path:
        """What set-up installs outside the tree."""
        return self.root / "env"

    @property
    def index(self) -> Path:
        """The host's own git index of the tree, out of the sandbox's reach."""
        return self.root / "index"


@asynccontextmanager
async def new_site(parent: Path, *, sandboxed: bool) -> AsyncIterator[Site]:
    root = parent / secrets.token_hex(6)
    root.mkdir(mode=0o700, parents=True)
    site = Site(root, sandboxed)
    with try_lock(root):
        try:
            for name in WRITABLE:
                (root / name).mkdir()
            yield site
        finally:
            if site.index.exists() and site.index.stat().st_size > _LARGE_INDEX:
                asyncio.get_running_loop().run_in_executor(None, _clear, root)
            else:
                await in_thread(_clear, root)


def _clear(root: Path) -> None:
    """Erases the site, and any other whose process was killed before it could."""
    erase(root)
    with suppress(FileNotFoundError):
        for other in root.parent.iterdir():
            # A young one may be about to get its lock.
            if time.time() - other.stat().st_mtime > 10:
                with try_lock(other) as abandoned:
                    if abandoned:
                        erase(other)


async def in_thread(work: Callable[_P, _T], *args: _P.args, **kwargs: _P.kwargs) -> _T:
    """When cancelled, still waits for the thread, which must not outlast its lock or its folder."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        return await asyncio.shield(running)
    finally:
        await asyncio.wait([running])
