"""A worker's copies of teams' repositories. Each is only a cache, and can be erased while no job uses it."""

import asyncio
import hashlib
import os
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import IO

from agents.jobs.fleet.shipping import MIRRORED, Cargo, refs_in
from agents.upkeep.files import sweep_files, workspaces
from agents.workspace.folder import erase
from agents.workspace.git import OWN_SETTINGS, git
from agents.workspace.locks import locked, try_lock
from agents.workspace.repository import Repository
from agents.workspace.site import in_thread
from agents.workspace.workspace import Workspace
from config.home import Home

_DAY = 86400
_IDLE_DAYS = 7
# Under it, refs named DAY/COMMIT say what the copy holds, and keep that from git's garbage collector.
_USED = "refs/used/"
_WORKING_DAYS_KEPT = 3


def cache_of(home: Home) -> Home:
    """Apart from the teams of any bots that have the same home."""
    return Home(home.root / "worker")


@asynccontextmanager
async def folder_for(home: Home, team: str, cargo: Cargo) -> AsyncIterator[Path]:
    """A deepened history gets a new copy, since the old one has its commits but not their past."""
    name = hashlib.sha256(f"{team} {cargo.shallow}".encode()).hexdigest()[:20]
    folder = cache_of(home).workspace(0).with_name(name)
    while True:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with try_lock(folder, shared=True) as held:
            if held:
                os.utime(folder)
                yield folder
                return
        await asyncio.sleep(0.1)


class Copy:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository

    @asynccontextmanager
    async def changing(self) -> AsyncIterator[None]:
        path = self._repository.path
        async with locked(path.with_name(path.name + ".lock")):
            # Only one may change the copy, so these are the locks of a worker that was killed.
            for stale in [*path.glob("*.lock"), *path.glob("refs/**/*.lock")]:
                stale.unlink()
            if not (path / "objects").exists():
                await git(path.parent, "init", "--quiet", "--bare", "--template=", path, env=OWN_SETTINGS)
            yield

    async def refs(self) -> dict[str, str]:
        return await refs_in(self._repository, "refs/")

    async def take(self, cargo: Cargo, refs: dict[str, str], pack: IO[bytes] | None) -> None:
        if cargo.shallow and not refs:
            (self._repository.path / "shallow").write_text(cargo.shallow)
        if pack:
            await self._repository.run("index-pack", "--stdin", stdin=pack)
        await self._delete(name for name in refs if name.startswith(MIRRORED) and name not in cargo.refs)
        today = {f"{_USED}{int(time.time() // _DAY)}/{commit}": commit for commit in cargo.commits}
        changed = (cargo.refs | today).items() - refs.items()
        await self._update(f"update {name} {target}" for name, target in changed)

    async def tidy(self) -> None:
        async with self.changing():
            days = {name: int(name.split("/")[2]) for name in await refs_in(self._repository, _USED)}
            kept = sorted(set(days.values()))[-_WORKING_DAYS_KEPT:]
            await self._delete(name for name, day in days.items() if day not in kept)
            await self._repository.run("gc", "--auto", "--quiet")

    async def _delete(self, names: Iterable[str]) -> None:
        await self._update(f"delete {name}" for name in names)

    async def _update(self, commands: Iterable[str]) -> None:
        if script := "".join(f"{command}\n" for command in commands):
            await self._repository.run("update-ref", "--stdin", stdin=script)


async def prune(home: Home) -> None:
    """A team that was torn down sends no more jobs, so its code leaves the worker too."""
    for swept in (home, cache_of(home)):
        await asyncio.to_thread(sweep_files, swept)
    for folder in workspaces(cache_of(home)):
        if folder.suffix or time.time() - folder.stat().st_mtime > _IDLE_DAYS * _DAY:
            with try_lock(folder) as unused:
                if unused:
                    # Renamed first, so that a crash cannot leave half a copy in use.
                    await in_thread(erase, folder.rename(folder.with_suffix(".old")))
        else:
            await Copy(Workspace(folder).repository).tidy()
