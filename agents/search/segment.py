"""An inverted index over some files: written once, never changed, and read through a memory map."""

import mmap
import os
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from agents.search.terms import PASSAGE_MASK, Integers, spans

FILE = np.dtype([("key", "i8"), ("passages", "i4"), ("size", "i4"), ("role", "i8")])
PASSAGE = np.dtype([("line", "i4"), ("last_line", "i4"), ("words", "i4"), ("name_size", "i4")])
_TYPES: tuple[np.dtype[Any], ...] = (np.dtype("i8"), FILE, PASSAGE, np.dtype("u1"), np.dtype("u1"))


@dataclass(frozen=True)
class Segment:
    postings: Integers  # term | passage, sorted
    files: NDArray[Any]
    passages: NDArray[Any]  # file after file
    counts: NDArray[np.uint8]  # one for each posting
    names: NDArray[np.uint8]  # of the passages, end to end

    def save(self, path: Path) -> None:
        arrays = [getattr(self, field.name) for field in fields(self)]
        draft = path.with_suffix(".draft")
        with draft.open("wb") as file:
            for array in (np.array([len(array) for array in arrays], np.int64), *arrays):
                array.tofile(file)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Stays readable after the file is deleted. Raises ValueError if the file is cut short."""
        with path.open("rb") as file:
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        lengths = np.frombuffer(mapped, np.int64, len(_TYPES))
        arrays: list[Any] = []
        offset = lengths.nbytes
        for kind, length in zip(_TYPES, lengths.tolist(), strict=True):
            arrays.append(np.frombuffer(mapped, kind, length, offset))
            offset += arrays[-1].nbytes
        return cls(*arrays)

    def only(self, files: NDArray[np.bool_]) -> "Segment":
        passages = np.repeat(files, self.files["passages"])
        old = self.postings & PASSAGE_MASK
        kept = passages[old]
        return Segment(
            (self.postings - old + (np.cumsum(passages) - 1)[old])[kept],
            self.files[files],
            self.passages[passages],
            self.counts[kept],
            self.names[np.repeat(passages, self.passages["name_size"])],
        )

    def between(self, firsts: Integers, lasts: Integers) -> tuple[Integers, Integers]:
        """Where the postings in these ranges are, and how many each range has."""
        starts = np.searchsorted(self.postings, firsts)
        lengths = np.searchsorted(self.postings, lasts, side="right") - starts
        return spans(starts, lengths), lengths


def merge(segments: Sequence[Segment]) -> Segment:
    offsets = np.cumsum([0, *(len(segment.passages) for segment in segments)])
    postings = np.concatenate([s.postings + offset for s, offset in zip(segments, offsets, strict=False)])
    order = np.argsort(postings, kind="stable")
    return Segment(
        postings[order],
        np.concatenate([segment.files for segment in segments]),
        np.concatenate([segment.passages for segment in segments]),
        np.concatenate([segment.counts for segment in segments])[order],
        np.concatenate([segment.names for segment in segments]),
    )
