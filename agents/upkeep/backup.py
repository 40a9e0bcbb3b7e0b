"""Copies a home while it runs.

The record is copied first, and everything else only grows ahead of it: so each commit, key and event that
the copy names is in the backup too.
"""

import asyncio
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path
from typing import BinaryIO

from agents.upkeep import archive
from agents.upkeep.files import erase_abandoned, workspaces
from agents.workspace.locks import locked, try_lock
from config.home import Home
from config.problem import Problem
from storage.database import now
from storage.upkeep import snapshot

DRAFT = ".patchroom-draft-"

_NOT_KEPT = (
    "lock",
    "reserve",
    "lost+found",
    "worker",
    "patchroom.db",
    "patchroom.log*",
    "homeserver/homeserver.log",
)
_NOWHERE = ("*.db-wal", "*.db-shm", "*.db-journal", f"{DRAFT}*")
_UNFINISHED_IN_CLONE = ("*.lock", "objects/*tmp_*", "index-*")


def back_up_to(home: Home, file: Path) -> None:
    """The file is private, and appears whole or not at all."""
    if not file.parent.is_dir():
        raise Problem(f"There is no folder {file.parent}. Make it, or name a file elsewhere.")
    if file.is_dir():
        raise Problem(f"{file} is a folder. Name a file, such as {file / 'patchroom.tar.gz'}.")
    if file.exists() and not (file.is_file() and (not file.stat().st_size or archive.is_backup(file))):
        raise Problem(f"{file} exists and is not a backup, so it stays. Name another file.")
    with scratch_in(file.parent) as scratch:
        draft = scratch / "backup"
        draft.touch(mode=0o600)
        with draft.open("wb") as target:
            back_up(home, target, scratch)
            target.flush()
            os.fsync(target.fileno())
        draft.replace(file)


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A backup that was killed leaves its own behind, with a copy of the record, for the next to erase."""
    erase_abandoned(folder.glob(f"{DRAFT}*/"))
    with tempfile.TemporaryDirectory(dir=folder, prefix=DRAFT) as scratch, try_lock(Path(scratch)):
        yield Path(scratch)


def back_up(home: Home, target: BinaryIO, scratch: Path) -> None:
    """`scratch` holds the copy of one database at a time."""
    if not home.database.exists():
        raise Problem(f"{home.root} holds no record. Pass the --home that `patchroom up` runs in.")
    copy = scratch / "snapshot"
    taken_at, version = now(), _snapshot(home.database, copy)
    with archive.writing(target, archive.Label(schema_version=version, taken_at=taken_at)) as writer:
        _add_copy(writer, Path(home.database.name), copy)
        for path in _kept(home, home.root):
            name = path.relative_to(home.root)
            if path.suffix == ".db" and {home.matrix, home.homeserver} & {*path.parents}:
                _snapshot(path, copy)
                _add_copy(writer, name, copy)
            else:
                _add(writer, name, path)
        for workspace in workspaces(home):
            asyncio.run(_add_clone(writer, home, workspace / "repository.git"))


def _snapshot(database: Path, copy: Path) -> int:
    try:
        return snapshot(database, copy)
    except sqlite3.DatabaseError as error:
        raise Problem(
            f"Can't copy {database}: {error}. It needs room for a copy in {copy.parent.parent}."
        ) from None


def _kept(home: Home, folder: Path) -> Iterator[Path]:
    """Files before folders, so a database comes before its media. Folders come before what is in them."""
    for path in sorted(folder.iterdir(), key=lambda path: (path.is_dir(), path)):
        name = str(path.relative_to(home.root))
        if _matches(name, _NOT_KEPT) or _matches(path.name, _NOWHERE) or path == home.workspace(0).parent:
            continue
        # At the top, a link may lead to a part of the home that was moved to another disk.
        if path.is_dir() and (folder == home.root or not path.is_symlink()):
            yield path
            yield from _kept(home, path)
        elif path.is_file() and not _is_backup(path):
            yield path


def _is_backup(path: Path) -> bool:
    with suppress(FileNotFoundError):
        return archive.is_backup(path)
    return False


async def _add_clone(writer: archive.Writer, home: Home, clone: Path) -> None:
    """Whole, since a run may name commits that no ref holds. Only a fetch repacks, and it takes this lock."""
    if not clone.is_dir():
        return
    async with locked(clone.with_name(f"{clone.name}.lock")):
        for folder, folders, files in os.walk(clone):
            # Refs before objects: a commit is written before the ref that names it.
            folders.sort(key=lambda name: name == "objects")
            for path in (Path(folder), *(Path(folder, name) for name in files)):
                if not _matches(str(path.relative_to(clone)), _UNFINISHED_IN_CLONE):
                    _add(writer, path.relative_to(home.root), path)


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch(name, pattern) for pattern in patterns)


def _add(writer: archive.Writer, name: Path, path: Path) -> None:
    if path.is_dir():
        writer.folder(name)
        return
    # A draft that was renamed, or a team that was torn down, since the listing.
    with suppress(FileNotFoundError), path.open("rb") as content:
        writer.file(name, content)


def _add_copy(writer: archive.Writer, name: Path, copy: Path) -> None:
    _add(writer, name, copy)
    copy.unlink()
