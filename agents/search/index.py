"""One tree's files, as seen through whichever segments hold them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agents.search.segment import Segment
from agents.search.terms import PASSAGE_MASK, Field, Integers


class Postings(NamedTuple):
    """Columns of equal length. A term's postings in one file are next to each other."""

    term: Integers
    passage: Integers
    file: Integers
    times: Integers


class Index:
    """Files are numbered by their place in `paths`. Passages are numbered through all the segments."""

    def __init__(self, paths: Sequence[str], keys: Integers, segments: Sequence[Segment]) -> None:
        self.paths = paths
        self._segments = segments
        self._offsets = np.cumsum([0, *(len(segment.passages) for segment in segments)])
        stored = np.concatenate([segment.files for segment in segments])
        distinct, first = np.unique(stored["key"], return_index=True)
        places = first[np.searchsorted(distinct, keys)]
        numbers = np.full(len(stored), -1)
        numbers[places] = np.arange(len(keys))
        self.files = stored[places]
        self._first_passage = (np.cumsum(stored["passages"]) - stored["passages"])[places]
        self.passages = np.concatenate([segment.passages for segment in segments])
        self.file_of = np.repeat(numbers, stored["passages"])  # -1 for a passage of some other tree
        self._names = np.concatenate([segment.names for segment in segments])
        self._name_ends = np.cumsum(self.passages["name_size"])

    def name(self, passage: int) -> str:
        end = self._name_ends[passage]
        return self._names[end - self.passages["name_size"][passage] : end].tobytes().decode()

    def passages_of(self, file: int) -> range:
        return range(self._first_passage[file], self._first_passage[file] + self.files["passages"][file])

    def find(self, field: Field, hashed: Integers) -> Postings:
        """Where these words occur; `term` is a word's place in `hashed`."""
        terms = field.of(hashed)
        columns = []
        for segment, offset in zip(self._segments, self._offsets, strict=False):
            places, lengths = segment.between(terms, terms | PASSAGE_MASK)
            passages = (segment.postings[places] & PASSAGE_MASK) + offset
            columns.append((np.repeat(np.arange(len(terms)), lengths), passages, segment.counts[places]))
        return self._live(*map(np.concatenate, zip(*columns, strict=True)))

    def has(self, field: Field, hashed: Integers) -> NDArray[np.bool_]:
        return np.bincount(self.find(field, hashed).term, minlength=len(hashed)) > 0

    def all(self, field: Field) -> Postings:
        """Every posting of a field; `term` is a hash that `find` takes."""
        columns = []
        for segment, offset in zip(self._segments, self._offsets, strict=False):
            part = slice(*np.searchsorted(segment.postings, [field.first, field.last]))
            postings = segment.postings[part]
            columns.append(
                (postings & ~PASSAGE_MASK, (postings & PASSAGE_MASK) + offset, segment.counts[part])
            )
        return self._live(*map(np.concatenate, zip(*columns, strict=True)))

    def _live(self, terms: Integers, passages: Integers, times: Integers) -> Postings:
        files = self.file_of[passages]
        live = files >= 0
        if live.all():
            return Postings(terms, passages, files, times)
        return Postings(terms[live], passages[live], files[live], times[live])
