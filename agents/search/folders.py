"""Lists a folder as it is on disk, less what git would ignore, and reads only the files that changed."""

import hashlib
import json
import os
import shutil
import stat
import time
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from itertools import compress
from pathlib import Path

from agents.search.exclusions import LARGEST_FILE, wanted_paths
from agents.search.history import Change, recent_changes
from agents.search.store import File
from agents.workspace.git import GitResult, git
from agents.workspace.locks import locked
from config.private_file import write_private

_FOLDERS_KEPT = 12
# Timestamps are coarse: a file written just now may change again and keep its time.
_SETTLED_NS = 2 * 10**9
# The folder's settings are a stranger's. `git` turns off hooks and the file-system monitor; these stop a
# partial clone from fetching, which would run the programs that its remote names.
_OFFLINE = {"GIT_ALLOW_PROTOCOL": "", "GIT_NO_LAZY_FETCH": "1"}
_UNTRACKED = ("ls-files", "-z", "--others", "--exclude-standard")


def cache_for(folder: Path, cache: Path) -> Path:
    """Each folder has an index of its own. Those of the folders searched longest ago are removed."""
    own = cache / "folders" / hashlib.sha256(os.fsencode(folder)).hexdigest()[:16]
    own.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    own.mkdir(exist_ok=True)
    own.touch()
    with suppress(FileNotFoundError):
        for old in sorted(own.parent.iterdir(), key=os.path.getmtime)[:-_FOLDERS_KEPT]:
            shutil.rmtree(old, ignore_errors=True)
    return own


async def _git(folder: Path, *args: str | Path, ok: Sequence[int] = (0, 128)) -> GitResult:
    return await git(folder, *args, env=_OFFLINE, ok=ok)


async def history(folder: Path) -> list[Change]:
    return await recent_changes(partial(_git, folder), "HEAD")


async def list_files(folder: Path, own_cache: Path) -> list[File]:
    paths = await _paths(folder, own_cache)
    attributes = _read(folder, ".gitattributes")
    ledger = own_cache / "contents.json"
    known: dict[str, str] = {}
    with suppress(FileNotFoundError, ValueError):
        known = json.loads(ledger.read_bytes())
    settled: dict[str, str] = {}
    files = []
    horizon = time.time_ns() - _SETTLED_NS
    # The cache may be inside the folder, as it is for a home folder.
    cache = f"{own_cache.parent}/"
    for path in compress(paths, wanted_paths(paths, attributes)):
        with suppress(OSError):
            status = os.lstat(whole := f"{folder}/{path}")
            if (
                stat.S_ISREG(status.st_mode)
                and status.st_size <= LARGEST_FILE
                and not whole.startswith(cache)
            ):
                state = f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
                content = known.get(state) or _digest(_read(folder, path))
                files.append(File(path, content, status.st_size))
                if status.st_ctime_ns < horizon:
                    settled[state] = content
    if settled != known:
        write_private(ledger, json.dumps(settled))
    return files


async def read_files(folder: Path, files: Sequence[File]) -> list[bytes | None]:
    return [data if _digest(data := _read(folder, file.path)) == file.content else None for file in files]


def _digest(data: bytes) -> str:
    return hashlib.sha1(data, usedforsecurity=False).hexdigest()


def _read(folder: Path, path: str) -> bytes:
    """Empty if the file has gone, is a link or may not be read."""
    try:
        with os.fdopen(os.open(folder / path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK), "rb") as file:
            return file.read(LARGEST_FILE) or b""
    except OSError:
        return b""


async def _paths(folder: Path, own_cache: Path) -> list[str]:
    listing = await _git(folder, *_UNTRACKED, "--cached")
    if not listing.stdout:
        # No repository, or one that ignores the whole folder. An empty one of ours still applies .gitignore.
        empty = own_cache / "empty.git"
        async with locked(own_cache / "lock"):
            await _git(own_cache, "init", "--quiet", "--bare", "--template=", empty, ok=(0,))
        listing = await _git(folder, f"--git-dir={empty}", "--work-tree=.", *_UNTRACKED, ok=(0,))
    paths = []
    for path in sorted(set(os.fsdecode(listing.stdout).split("\0")) - {"", "./"}):
        if path.endswith("/"):  # a repository inside the folder
            paths += [path + inner for inner in await _paths(folder / path, own_cache)]
        else:
            paths.append(path)
    return paths
