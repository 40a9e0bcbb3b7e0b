"""What is known about a tree before any report is read."""

import math
import posixpath
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from agents.proof.paths import is_test_name
from agents.search.history import Change
from agents.search.index import Index
from agents.search.paths import Role, endings, suffix
from agents.search.terms import Field, Integers, Scores, Splitter, hashes, spans, totals

_BRANCHING = ("if", "elif", "for", "while", "case")


class Corpus:
    def __init__(self, index: Index, history: Sequence[Change] = ()) -> None:
        self.index = index
        self.paths = index.paths
        self.size = len(self.paths)
        self.numbers = {path: number for number, path in enumerate(self.paths)}
        self.present = index.files["passages"] > 0
        self.roles = self._roles()
        self.source = self.present & (self.roles == Role.SOURCE)
        self.source_passages = np.append(self.source, False)[index.file_of]
        self.passage_lengths = {
            field: totals(postings.passage, postings.times, len(index.passages))
            for field in (Field.COMMENT_WORD, Field.NAME_WORD, Field.OWNER_WORD, Field.PATH_WORD)
            for postings in [index.all(field)]
        }
        self.passage_lengths[Field.WORD] = index.passages["words"].astype(float)
        self.lengths = {field: self.sum_by_file(lengths) for field, lengths in self.passage_lengths.items()}
        self.words = self.lengths[Field.WORD]
        branching = index.find(Field.WORD, hashes(_BRANCHING))
        self.passage_branches = totals(branching.passage, branching.times, len(index.passages))
        self.importers, self.imported = self._imports()
        self.centrality = self._centrality()
        self.documented = self._documented()
        self.language_share = self._language_share()
        self.history = _with_rarities(history)
        changed = Counter(path for change in history for path in change.paths)
        self.commits = np.array([changed[path] for path in self.paths])

    def sum_by_file(self, of_passages: Scores) -> Scores:
        return totals(self.index.file_of + 1, of_passages, self.size + 1)[1:]

    def max_by_file(self, of_passages: Scores) -> Scores:
        best = np.zeros(self.size + 1)
        np.maximum.at(best, self.index.file_of + 1, of_passages)
        return best[1:]

    def files_called(self, written: str) -> list[int]:
        """The files that a path from some other machine, a link or a bare name may stand for."""
        installed = re.fullmatch(r".*(?:-packages|node_modules)/(.*)", written)
        names = [installed[1]] if installed else endings(posixpath.normpath(written).lstrip("/"))
        found = self.index.find(Field.MODULE, hashes(names))
        for place, name in enumerate(names):
            files = [
                file for file in found.file[found.term == place].tolist() if self.paths[file].endswith(name)
            ]
            exact = [file for file in files if self.paths[file] == name]
            # Someone else's `app/models.py` is not our `db/models.py`.
            if files and (exact or place == 0 or "/" in name):
                return exact or files
        return []

    def _roles(self) -> Integers:
        """A package's `test` subpackage with no test in it is a product: its tools for writing tests."""
        roles: Integers = self.index.files["role"].copy()
        for path in self.paths:
            if path.endswith("/test/__init__.py") and f"{path[:-16]}__init__.py" in self.numbers:
                inside = [n for n, other in enumerate(self.paths) if other.startswith(path[:-11])]
                if not any(is_test_name(self.paths[n]) for n in inside):
                    roles[inside] = Role.SOURCE
        return roles

    def _imports(self) -> tuple[Integers, Integers]:
        """Pairs of a file and a source file that it imports. A name that fits several folders is dropped."""
        imports = self.index.all(Field.IMPORTS)
        names, name_of = np.unique(imports.term, return_inverse=True)
        modules = self.index.find(Field.MODULE, names)
        name, file = modules.term[self.source[modules.file]], modules.file[self.source[modules.file]]
        _, folders = np.unique([path.rpartition("/")[0] for path in self.paths], return_inverse=True)
        homes = np.bincount(np.unique(name * self.size + folders[file]) // self.size, minlength=len(names))
        order = np.argsort(name, kind="stable")
        starts = np.searchsorted(name[order], name_of)
        counts = (np.bincount(name, minlength=len(names)) * (homes == 1))[name_of]
        importers, imported = np.repeat(imports.file, counts), file[order][spans(starts, counts)]
        pairs = np.unique((importers * self.size + imported)[importers != imported])
        return pairs // self.size, pairs % self.size

    def _centrality(self) -> Scores:
        """The logarithm of PageRank over the imports of source files."""
        inner = self.source[self.importers]
        importers, imported = self.importers[inner], self.imported[inner]
        share = 0.85 / np.bincount(importers)[importers]
        rank = np.ones(self.size)
        for _ in range(10):
            rank = 0.15 + totals(imported, rank[importers] * share, self.size)
        return np.log(rank / 0.15)

    def _documented(self) -> Scores:
        """How much the documents speak of a file's names. Reports use those names wherever the fault is."""
        defined = self.index.all(Field.DEFINES)
        keep = self.source[defined.file]
        names, name_of = np.unique(defined.term[keep], return_inverse=True)
        name, file = np.divmod(np.unique(name_of * self.size + defined.file[keep]), self.size)
        mentions = np.log1p(np.bincount(self.index.find(Field.MENTIONS, names).term, minlength=len(names)))
        return np.log1p(totals(file, mentions[name] / np.bincount(name)[name], self.size))

    def _language_share(self) -> Scores:
        _, language = np.unique([suffix(path) for path in self.paths], return_inverse=True)
        words = totals(language, self.words * self.source, self.size)
        return np.where(self.source, words[language] / max(words.max(), 1), 1)


def _with_rarities(history: Sequence[Change]) -> list[tuple[Change, dict[str, float]]]:
    """Each commit, with the words of its subject and how rare they are among subjects."""
    splitter = Splitter()
    subjects = [dict.fromkeys(splitter.words(change.subject)) for change in history]
    counts = Counter(word for words in subjects for word in words)
    return [
        (change, {word: math.log(1 + len(history) / counts[word]) for word in words})
        for change, words in zip(history, subjects, strict=True)
    ]
