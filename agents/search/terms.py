"""How text becomes the numbers that the index holds.

A term is a field and a hash in the upper bits of an integer. The lower bits are left for a passage's
number, so one sorted array of integers is a whole inverted index.
"""

import re
from collections.abc import Iterable
from enum import IntEnum
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray
from Stemmer import Stemmer

from agents.search.abbreviations import ABBREVIATIONS

Integers = NDArray[np.int64]
Scores = NDArray[np.float64]

PASSAGE_BITS = 20
PASSAGE_MASK = (1 << PASSAGE_BITS) - 1
_FIELD_SHIFT = 59
_HASH_MASK = ((1 << _FIELD_SHIFT) - 1) & ~PASSAGE_MASK

_PART = re.compile(
    r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[A-Z]|[0-9]+|[\u2e80-\ud7af]|[^\W\x00-\x7f\u2e80-\ud7af]+"
)
_SEPARATORS = bytes(c if chr(c).isalnum() or c == ord("_") or c > 127 else ord(" ") for c in range(256))


class Field(IntEnum):
    WORD = 0  # the stem of a word, or of a part of an identifier
    COMMENT_WORD = 1  # the same, in a comment or a docstring
    NAME_WORD = 2  # in the name of a definition
    OWNER_WORD = 3  # in the name of the type that a definition belongs to
    PATH_WORD = 4  # in the file's path
    PAIR = 5  # two stems in a row
    PHRASE = 6  # four stems in a row
    MENTIONS = 7  # an identifier as a document writes it
    DEFINES = 8  # the name of a definition, alone and as Owner.name
    MODULE = 9  # a way to name the file: each ending of its path
    IMPORTS = 10  # a module that the file imports

    def of(self, hashed: Integers) -> Integers:
        """The same words as terms of this field."""
        return (hashed & _HASH_MASK) | self.first

    @property
    def first(self) -> int:
        return self.value << _FIELD_SHIFT

    @property
    def last(self) -> int:
        return self.first | _HASH_MASK | PASSAGE_MASK


def hashes(words: Iterable[str]) -> Integers:
    digests = b"".join(blake2b(word.encode(errors="replace"), digest_size=8).digest() for word in words)
    return np.frombuffer(digests, np.int64)


def runs(hashed: Integers, length: int) -> Integers:
    """A hash for every `length` words in a row."""
    count = max(len(hashed) - length + 1, 0)
    mixed = hashed[:count]
    for offset in range(1, length):
        mixed = mixed * 0x1E3779B97F4A7C15 + hashed[offset : offset + count]
    return mixed


def tokens(text: bytes) -> list[bytes]:
    return text.translate(_SEPARATORS).split()


def spans(starts: Integers, lengths: Integers) -> Integers:
    """The ranges start..start+length, one after another."""
    ends = np.cumsum(lengths)
    places: Integers = np.repeat(starts - ends + lengths, lengths)
    return places + np.arange(len(places))


class Splitter:
    """Splits identifiers and stems the parts. Not for sharing between threads."""

    def __init__(self) -> None:
        self._stemmer = Stemmer("english")
        self._long_forms: dict[str, str] = {
            self._stemmer.stemWord(short): self._stemmer.stemWord(word)
            for word, *shorts in map(str.split, ABBREVIATIONS)
            for short in shorts
        }

    def parts(self, text: str) -> list[str]:
        """`HTTPResponses` → http, respons."""
        stems = self._stemmer.stemWords([part.lower() for part in _PART.findall(text)])
        return [self._long_forms.get(stem, stem) for stem in stems]

    def spellings(self, token: str) -> dict[str, str]:
        """The stems of a token, whole and in parts, and how each was written."""
        return {**dict(zip(self.parts(token), _PART.findall(token), strict=True)), self.joined(token): token}

    def joined(self, token: str) -> str:
        """`QuerySets` and `query_set` → queryset."""
        stem: str = self._stemmer.stemWord(token.replace("_", "").lower())
        return self._long_forms.get(stem, stem)

    def words(self, text: str) -> list[str]:
        """The parts of every token, and compound tokens whole as well."""
        found = []
        for token in re.findall(r"\w+", text):
            parts = self.parts(token)
            found += [*parts, self.joined(token)] if len(parts) > 1 else parts
        return found


def totals(groups: Integers, values: NDArray[Any], size: int) -> Scores:
    """The sum of the values in each group."""
    return np.bincount(groups, values, size).astype(float, copy=False)


def relative(values: Scores) -> Scores:
    """As shares of the largest."""
    return values / (values.max(initial=0) or 1)
