"""Ranks the files of a commit or a folder for a report."""

import asyncio
from collections.abc import Sequence
from functools import partial
from itertools import compress
from pathlib import Path

from agents.search import folders
from agents.search.corpus import Corpus
from agents.search.exclusions import LARGEST_FILE, wanted_paths
from agents.search.history import recent_changes
from agents.search.hits import Hit
from agents.search.ranking import rank
from agents.search.store import File, open_index
from agents.workspace.repository import Repository

_COMMITS_KEPT = 4
_recent: dict[tuple[Path, Path, str], Corpus | None] = {}


async def locate_commit(
    repository_path: Path,
    commit: str,
    text: str,
    *,
    cache: Path,
    top: int = 10,
    earlier_fixes: Sequence[str] = (),
) -> list[Hit]:
    """`earlier_fixes` are the paths that the nearest runbooks changed."""
    corpus = await _commit_corpus(repository_path, commit, cache)
    return await asyncio.to_thread(rank, corpus, text, top, earlier_fixes) if corpus else []


async def warm(repository_path: Path, commit: str, *, cache: Path) -> None:
    """Builds the index ahead of the first query."""
    await _commit_corpus(repository_path, commit, cache)


def locate_folder(folder: Path, text: str, *, cache: Path, top: int = 10) -> list[Hit]:
    """Any folder, git or not, as it is on disk."""
    corpus = asyncio.run(folder_corpus(folder, cache))
    return rank(corpus, text, top) if corpus else []


async def folder_corpus(folder: Path, cache: Path) -> Corpus | None:
    """None if there is nothing to search."""
    folder = folder.resolve()
    own_cache = folders.cache_for(folder, cache.resolve())
    history, files = await asyncio.gather(folders.history(folder), folders.list_files(folder, own_cache))
    index = await open_index(own_cache / "index", files, partial(folders.read_files, folder))
    return Corpus(index, history) if index else None


async def _commit_corpus(repository_path: Path, commit: str, cache: Path) -> Corpus | None:
    key = repository_path, cache, commit
    corpus = _recent.pop(key, None) or await _open_commit(Repository(repository_path), commit, cache)
    _recent[key] = corpus
    if len(_recent) > _COMMITS_KEPT:
        del _recent[next(iter(_recent))]
    return corpus


async def _open_commit(repository: Repository, commit: str, cache: Path) -> Corpus | None:
    entries, attributes, history = await asyncio.gather(
        repository.files(commit),
        repository.read(commit, ".gitattributes"),
        recent_changes(repository.run, commit),
    )
    wanted = await asyncio.to_thread(wanted_paths, [entry.path for entry in entries], attributes or b"")
    files = [
        File(entry.path, entry.blob, entry.size)
        for entry in compress(entries, wanted)
        if entry.mode.startswith("100") and entry.size <= LARGEST_FILE
    ]

    async def read(missing: Sequence[File]) -> list[bytes | None]:
        blobs = await repository.read_blobs(file.content for file in missing)
        return [blobs.get(file.content) for file in missing]

    index = await open_index(cache / "search", files, read)
    return await asyncio.to_thread(Corpus, index, history) if index else None
