"""The index on disk: a folder of segments, shared by every tree that has files in common.

Readers take no lock: a segment appears whole, never changes, and stays readable once it is open.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import suppress
from itertools import compress, islice
from pathlib import Path
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from agents.search.builder import Builder
from agents.search.index import Index
from agents.search.outline import FILE_OVERHEAD
from agents.search.segment import Segment, merge
from agents.search.terms import Integers, hashes
from agents.workspace.locks import locked
from agents.workspace.site import in_thread
from config.problem import Problem

_BATCH_BYTES = 2_000_000
_SEGMENT_BYTES = 16_000_000
_SMALL_BYTES = 1_500_000
MOST_SMALL = 8
SPARE_BYTES = 8_000_000
MOST_FILES = 150_000

# The code that decides a file's terms. Segments that other code wrote are dropped.
_MAKERS = (
    "abbreviations",
    "builder",
    "exclusions",
    "grammars",
    "outline",
    "paths",
    "segment",
    "terms",
    "../proof/paths",
)
_SUFFIX = (
    f".{crc32(b''.join(Path(__file__).parent.joinpath(f'{name}.py').read_bytes() for name in _MAKERS)):x}"
)


class File(NamedTuple):
    path: str
    content: str  # a hash of it
    size: int


# Gives None for a file that no longer has the content that it was listed with.
Reader = Callable[[Sequence[File]], Awaitable[Sequence[bytes | None]]]


async def open_index(folder: Path, files: Sequence[File], read: Reader) -> Index | None:
    """Reads only the files that the folder does not yet hold with this path and content."""
    if len(files) > MOST_FILES:
        raise Problem(
            f"There are {len(files):,} files to search, and the limit is {MOST_FILES:,}. "
            "Search a smaller folder, or mark some as linguist-vendored in .gitattributes."
        )
    keys = await asyncio.to_thread(hashes, (f"{file.content} {file.path!a}" for file in files))
    segments = _load(folder)
    held = _held(keys, segments)
    if not held.all():
        async with locked(folder / "lock"):
            missing = np.flatnonzero(~_held(keys, _load(folder))).tolist()
            await _add(folder, [(int(keys[place]), files[place]) for place in missing], read)
            segments = await in_thread(_tidy, folder, keys)
        held = _held(keys, segments)
    paths = [file.path for file in compress(files, held)]
    return Index(paths, keys[held], list(segments.values())) if paths else None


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


async def _add(folder: Path, missing: Sequence[tuple[int, File]], read: Reader) -> None:
    """In steps, so that memory is bounded and cancelling takes effect soon."""
    for group in _groups(missing, _SEGMENT_BYTES):
        builder = Builder()
        for batch in _groups(group, _BATCH_BYTES):
            contents = await read([file for _, file in batch])
            pairs = zip(batch, contents, strict=True)
            entries = [(key, file.path, data) for (key, file), data in pairs if data is not None]
            await asyncio.to_thread(builder.add, entries)
        await in_thread(_save, folder, await asyncio.to_thread(builder.finish))


def _groups(files: Sequence[tuple[int, File]], limit: int) -> Iterator[list[tuple[int, File]]]:
    group: list[tuple[int, File]] = []
    size = 0
    for entry in files:
        group.append(entry)
        size += entry[1].size + FILE_OVERHEAD
        if size >= limit:
            yield group
            group, size = [], 0
    if group:
        yield group


def _sizes(segment: Segment) -> Integers:
    sizes: Integers = segment.files["size"].astype(np.int64) + FILE_OVERHEAD
    return sizes


def _tidy(folder: Path, keys: Integers) -> dict[Path, Segment]:
    """Keeps the segments few, and what other trees left in them to about the size of this one."""
    segments = _load(folder)
    for path in set(folder.iterdir()) - {*segments, folder / "lock"}:
        path.unlink()
    wanted = {path: np.isin(segment.files["key"], keys) for path, segment in segments.items()}
    sizes = {path: _sizes(segment) for path, segment in segments.items()}
    live = sum(sizes[path][wanted[path]].sum() for path in segments)
    excess = sum(size.sum() for size in sizes.values()) - 2 * live - SPARE_BYTES
    for path, segment in segments.items():
        if excess > 0 and not wanted[path].all():
            excess -= sizes[path][~wanted[path]].sum()
            if wanted[path].any():
                _save(folder, segment.only(wanted[path]))
            path.unlink()
    small = {path: segment for path, segment in _load(folder).items() if _sizes(segment).sum() < _SMALL_BYTES}
    if len(small) > MOST_SMALL:
        small = dict(islice(small.items(), MOST_SMALL + 1))
        _save(folder, merge(list(small.values())))
        for path in small:
            path.unlink()
    return _load(folder)
