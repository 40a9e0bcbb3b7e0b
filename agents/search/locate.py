"""Ranks the files of a commit or a folder for a report."""

import asyncio
import io
import math
import re
import subprocess
import tarfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from agents.search.hits import Hit


async def locate_commit(
    repository_path: Path,
    commit: str,
    text: str,
    *,
    cache: Path,
    top: int = 10,
    earlier_fixes: Sequence[str] = (),
) -> list[Hit]:
    return _rank(await asyncio.to_thread(_files, repository_path, commit), text, top)


async def warm(repository_path: Path, commit: str, *, cache: Path) -> None:
    await asyncio.to_thread(_files, repository_path, commit)


def locate_folder(folder: Path, text: str, *, cache: Path, top: int = 10) -> list[Hit]:
    paths = [path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts]
    return _rank({str(path.relative_to(folder)): path.read_bytes() for path in paths}, text, top)


def _files(repository: Path, commit: str) -> dict[str, bytes]:
    packed = subprocess.run(["git", "archive", commit], cwd=repository, capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(packed.stdout)) as archive:
        return {m.name: file.read() for m in archive if m.isfile() and (file := archive.extractfile(m))}


def _rank(files: Mapping[str, bytes], text: str, top: int) -> list[Hit]:
    asked = set(re.findall(r"[a-z]{3,}", text.lower()))
    shared = {
        path: asked.intersection(re.findall(r"[a-z]{3,}", (path + data.decode(errors="replace")).lower()))
        for path, data in files.items()
    }
    rarity = {
        word: math.log(1 + len(files) / (1 + sum(word in s for s in shared.values()))) for word in asked
    }
    hits = [
        Hit(path=path, score=sum(rarity[w] for w in words), why=("has " + ", ".join(sorted(words)[:5]),))
        for path, words in shared.items()
        if words
    ]
    return sorted(hits, key=lambda hit: -hit.score)[:top]
