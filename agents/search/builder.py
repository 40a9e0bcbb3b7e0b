"""Reads files into a segment."""

from array import array
from collections import defaultdict
from collections.abc import Iterable
from itertools import count

import numpy as np

from agents.search.exclusions import wanted_content
from agents.search.outline import Passage, outline
from agents.search.paths import Role, module_of, names_of, role_of
from agents.search.segment import FILE, PASSAGE, Segment
from agents.search.terms import Field, Integers, Splitter, hashes, runs, spans, tokens

_LONGEST_TOKEN = 200


class _Stream:
    """Tokens, as their numbers in a vocabulary, and the passages that they are in."""

    def __init__(self, vocabulary: defaultdict[bytes, int]) -> None:
        self._number = vocabulary.__getitem__
        self._tokens: list[int] = []
        self._passages, self._lengths = array("q"), array("q")

    def add(self, passage: int, found: list[bytes]) -> None:
        if found:
            self._tokens += map(self._number, found)
            self._passages.append(passage)
            self._lengths.append(len(found))

    def arrays(self) -> tuple[Integers, Integers]:
        return np.array(self._tokens, np.int64), np.repeat(self._passages, self._lengths)


class _Stems:
    """Splits and hashes each distinct token once, however often it occurs."""

    def __init__(self, vocabulary: Iterable[bytes]) -> None:
        splitter = Splitter()
        written = [token[:_LONGEST_TOKEN].decode(errors="replace") for token in vocabulary]
        parts = [splitter.parts(token) for token in written]
        numbers: defaultdict[str, int] = defaultdict(count().__next__)
        flat = np.array([numbers[part] for each in parts for part in each], np.int64)
        self.exact = hashes(written)
        self._parts = hashes(numbers)[flat]
        self._lengths = np.array([len(each) for each in parts], np.int64)
        self._starts = np.cumsum(self._lengths) - self._lengths
        self._joined = np.zeros(len(written), np.int64)
        self._joined[self._lengths > 1] = hashes(
            splitter.joined(token) for token, each in zip(written, parts, strict=True) if len(each) > 1
        )

    def parts(self, found: Integers, passages: Integers) -> tuple[Integers, Integers]:
        lengths = self._lengths[found]
        return self._parts[spans(self._starts[found], lengths)], np.repeat(passages, lengths)

    def joined(self, found: Integers, passages: Integers) -> tuple[Integers, Integers]:
        compound = self._lengths[found] > 1
        return self._joined[found[compound]], passages[compound]


class Builder:
    def __init__(self) -> None:
        self._vocabulary: defaultdict[bytes, int] = defaultdict(count().__next__)
        self._streams: defaultdict[Field, _Stream] = defaultdict(lambda: _Stream(self._vocabulary))
        self._exact: defaultdict[Field, list[tuple[str, int]]] = defaultdict(list)
        self._files: list[tuple[int, int, int, int]] = []
        self._passages: list[tuple[int, int, int, int]] = []
        self._names = bytearray()

    def add(self, files: Iterable[tuple[int, str, bytes]]) -> None:
        for key, path, data in files:
            self._add_file(key, path, data)

    def _add_file(self, key: int, path: str, data: bytes) -> None:
        """A file that is left out is recorded with no passages, so that it is not read again."""
        passages = outline(path, data) if wanted_content(data) else []
        self._files.append((key, len(passages), len(data) if passages else 0, role_of(path)))
        if passages:
            first = len(self._passages)
            module = module_of(path).encode(errors="replace")
            self._streams[Field.PATH_WORD].add(first, tokens(module))
            self._exact[Field.MODULE] += [(name, first) for name in names_of(path)]
        for passage in passages:
            self._add_passage(passage)

    def _add_passage(self, passage: Passage) -> None:
        number = len(self._passages)
        found = tokens(b"".join(passage.text))
        name = passage.name.encode()
        self._passages.append((passage.line, passage.last_line, len(found), len(name)))
        self._names += name
        self._streams[Field.WORD].add(number, found)
        owner, _, own = name.rpartition(b".")
        self._streams[Field.NAME_WORD].add(number, tokens(own))
        self._streams[Field.OWNER_WORD].add(number, tokens(owner))
        self._streams[Field.COMMENT_WORD].add(number, tokens(b" ".join(passage.comments)))
        self._exact[Field.DEFINES] += [(each, number) for each in {passage.name, own.decode()} if each]
        self._exact[Field.IMPORTS] += [(module, number) for module in passage.imports if module]

    def finish(self) -> Segment:
        stems = _Stems(self._vocabulary)
        files = np.array(self._files, FILE)
        roles = np.repeat(files["role"], files["passages"])
        found: defaultdict[Field, list[Integers]] = defaultdict(list)

        def post(field: Field, hashed: Integers, passages: Integers) -> None:
            found[field].append(field.of(hashed) | passages)

        for field, entries in self._exact.items():
            post(field, hashes(name for name, _ in entries), np.array([p for _, p in entries], np.int64))
        for field, stream in self._streams.items():
            numbers, passages = stream.arrays()
            parts, owners = stems.parts(numbers, passages)
            post(field, parts, owners)
            post(field, *stems.joined(numbers, passages))
            if field is Field.WORD:
                in_document = roles[passages] == Role.DOCUMENT
                post(Field.MENTIONS, stems.exact[numbers[in_document]], passages[in_document])
                not_in_test = roles[owners] != Role.TEST
                parts, owners = parts[not_in_test], owners[not_in_test]
                post(Field.PAIR, runs(parts, 2), owners[:-1])
                post(Field.PHRASE, runs(parts, 4), owners[:-3])
        postings, counts = [np.empty(0, np.int64)], [np.empty(0, np.uint8)]
        for field in sorted(found):
            distinct, times = np.unique(np.concatenate(found.pop(field)), return_counts=True)
            postings.append(distinct)
            counts.append(times.clip(max=255).astype(np.uint8))
        return Segment(
            np.concatenate(postings),
            files,
            np.array(self._passages, PASSAGE),
            np.concatenate(counts),
            np.frombuffer(self._names, np.uint8),
        )
