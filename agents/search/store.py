"""The index on disk: a folder of segments, shared by every tree that has files in common.

Readers take no lock: a segment appears whole, never changes, and stays readable once it is open.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from agents.search.builder import Builder
from agents.search.index import Index
from agents.search.segment import Segment, merge
from agents.search.terms import Integers, hashes
from agents.workspace.locks import locked

# Raise this when a change to the builder gives a file other terms: older segments are then dropped.
_SUFFIX = ".v1"
_BATCH_BYTES = 2_000_000
_FILE_OVERHEAD = 200
_SEGMENT_BYTES = 16_000_000
_MOST_SMALL = 8
_SMALL_POSTINGS = 500_000
SPARE_BYTES = 8_000_000


class File(NamedTuple):
    path: str
    content: str  # a hash of it
    size: int


T = TypeVar("T")
Reader = Callable[[Sequence[File]], Awaitable[Sequence[bytes]]]


async def open_index(folder: Path, files: Sequence[File], read: Reader) -> Index:
    """Reads only the files that the folder does not yet hold with this path and content."""
    keys = hashes(f"{file.content} {file.path!a}" for file in files)
    segments = _load(folder)
    if not _held(keys, segments).all():
        async with locked(folder / "lock"):
            segments = _load(folder)
            missing = [(int(keys[i]), files[i]) for i in np.flatnonzero(~_held(keys, segments)).tolist()]
            await _add(folder, missing, read)
            segments = await _finished(asyncio.to_thread(_tidy, folder, keys))
    return Index([file.path for file in files], keys, list(segments.values()))


def _load(folder: Path) -> dict[Path, Segment]:
    segments = {}
    for path in sorted(folder.glob(f"*{_SUFFIX}")):
        # Merged away since the listing, or damaged: either way its files count as missing.
        with suppress(FileNotFoundError, ValueError):
            segments[path] = Segment.load(path)
    return segments


def _held(keys: Integers, segments: dict[Path, Segment]) -> NDArray[np.bool_]:
    return np.isin(keys, np.concatenate([keys[:0], *(segment.files["key"] for segment in segments.values())]))


def _save(folder: Path, segment: Segment) -> None:
    segment.save(folder / f"{time.time_ns()}{_SUFFIX}")


async def _finished(work: Awaitable[T]) -> T:
    """A thread cannot be stopped, so one that writes keeps the lock to its end even when cancelled."""
    task = asyncio.ensure_future(work)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        await asyncio.wait([task])
        raise


async def _add(folder: Path, missing: Sequence[tuple[int, File]], read: Reader) -> None:
    """In steps, so that memory is bounded and cancelling takes effect soon."""
    for group in _groups(missing, _SEGMENT_BYTES):
        builder = Builder()
        for batch in _groups(group, _BATCH_BYTES):
            contents = await read([file for _, file in batch])
            entries = [(key, file.path, data) for (key, file), data in zip(batch, contents, strict=True)]
            await asyncio.to_thread(builder.add, entries)
        await _finished(asyncio.to_thread(_save, folder, await asyncio.to_thread(builder.finish)))


def _groups(files: Sequence[tuple[int, File]], limit: int) -> Iterator[list[tuple[int, File]]]:
    group: list[tuple[int, File]] = []
    size = 0
    for entry in files:
        group.append(entry)
        size += entry[1].size + _FILE_OVERHEAD
        if size >= limit:
            yield group
            group, size = [], 0
    if group:
        yield group


def _tidy(folder: Path, keys: Integers) -> dict[Path, Segment]:
    """Keeps the segments few, and what other trees left in them to about the size of this one."""
    segments = _load(folder)
    for path in set(folder.iterdir()) - {*segments, folder / "lock"}:
        path.unlink()
    wanted = {path: np.isin(segment.files["key"], keys) for path, segment in segments.items()}
    sizes = {path: segment.files["size"] + _FILE_OVERHEAD for path, segment in segments.items()}
    live = sum(sizes[path][wanted[path]].sum() for path in segments)
    excess = sum(size.sum() for size in sizes.values()) - 2 * live - SPARE_BYTES
    for path, segment in segments.items():
        if excess > 0 and not wanted[path].all():
            excess -= sizes[path][~wanted[path]].sum()
            if wanted[path].any():
                _save(folder, segment.only(wanted[path]))
            path.unlink()
    small = {
        path: segment for path, segment in _load(folder).items() if len(segment.postings) < _SMALL_POSTINGS
    }
    if len(small) > _MOST_SMALL:
        _save(folder, merge(list(small.values())))
        for path in small:
            path.unlink()
    return _load(folder)
