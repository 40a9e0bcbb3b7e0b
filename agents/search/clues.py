"""What a report points at directly: frames, paths, names and quotations."""

from collections.abc import Callable
from textwrap import shorten
from typing import NamedTuple

import numpy as np

from agents.search.corpus import Corpus
from agents.search.report import Place, Report, Zone
from agents.search.terms import Field, Scores, hashes, runs, totals

_MOST_PLACES = 200


class Signal(NamedTuple):
    """A value for each file, and the words for it if it is a reason that a person would give."""

    values: Scores
    why: Callable[[int], str] | None = None


def frames(corpus: Corpus, report: Report) -> tuple[Signal, dict[int, Place]]:
    """Also gives each file's innermost frame. A test's frame is where a fault shows, so it takes no rank."""
    values = np.zeros(corpus.size)
    places: dict[int, Place] = {}
    depth = 0
    for frame in list(dict.fromkeys(report.frames))[:_MOST_PLACES]:
        files = corpus.files_called(frame.path)
        if len(files) == 1 and files[0] not in places:
            places[files[0]] = frame
            depth += corpus.source[files[0]]
            values[files[0]] = 1 / max(depth, 1)

    def why(file: int) -> str:
        where = f" at line {places[file].line}" if places[file].line else ""
        return f"the trace {'ends in' if values[file] == 1 else 'passes through'} it{where}"

    return Signal(values, why), places


def quoted_paths(corpus: Corpus, report: Report) -> tuple[Signal, dict[int, Place]]:
    values = np.zeros(corpus.size)
    places: dict[int, Place] = {}
    for place in list(dict.fromkeys(report.quoted_files))[:_MOST_PLACES]:
        if files := corpus.files_called(place.path):
            # In the body, a bare name is often one of the reporter's own files.
            sure = 1 if "/" in place.path or place.path in report.zones[Zone.TITLE] else 0.5
            values[files] = np.maximum(values[files], sure / len(files))
            if place.line and len(files) == 1:
                places.setdefault(files[0], place)
    return Signal(values, lambda _: "the report names the file"), places


def definitions(corpus: Corpus, report: Report) -> tuple[Signal, Scores]:
    """Where the report's names are defined, whichever module exports them. Also by passage."""
    index = corpus.index
    weights = report.names()
    hashed = hashes(weights)
    found = index.find(Field.DEFINES, hashed)
    in_source = totals(found.term, corpus.source[found.file], len(hashed))
    rivals = np.where(corpus.source[found.file], in_source[found.term], np.bincount(found.term)[found.term])
    publicity = np.bincount(index.find(Field.MENTIONS, hashed).term, minlength=len(hashed))
    worth = np.array(list(weights.values())) / (1 + publicity) ** 0.2
    passages = totals(found.passage, worth[found.term] / rivals, len(index.passages))

    def why(file: int) -> str:
        best = sorted(index.passages_of(file), key=lambda passage: -passages[passage])[:3]
        names = [index.name(passage) for passage in best if passages[passage] >= passages[best[0]] / 2]
        return f"defines {', '.join(dict.fromkeys(names))}"

    return Signal(corpus.max_by_file(passages), why), passages


def word_pairs(corpus: Corpus, report: Report) -> Scores:
    """By passage: the report's words side by side."""
    pairs = report.pairs()
    found = corpus.index.find(Field.PAIR, runs(hashes(word for pair in pairs for word in pair), 2)[::2])
    spread = totals(found.term, corpus.source[found.file], len(pairs))
    weights = np.array(list(pairs.values())) * (spread > 0)
    weights *= np.log((corpus.source_passages.sum() + 1) / (spread + 1)) / np.sqrt((weights**2).sum() + 1)
    damping = 0.5 + corpus.passage_lengths[Field.WORD][found.passage] / 200
    return totals(
        found.passage, weights[found.term] * found.times / (found.times + damping), len(corpus.index.passages)
    )


def quotations(corpus: Corpus, report: Report) -> Signal:
    """A message or a piece of code that one passage has word for word."""
    index = corpus.index
    lines = report.statements()
    stems = [report.splitter.parts(line) for line in lines]
    line_of = np.repeat(np.arange(len(lines)), [len(each) for each in stems])
    phrases, first = np.unique(runs(hashes(stem for each in stems for stem in each), 4), return_index=True)
    found = index.find(Field.PHRASE, phrases)
    rarity = 1 / totals(found.term, corpus.source[found.file], len(phrases)).clip(min=1)[found.term]
    passages = totals(found.passage, rarity, len(index.passages))

    def why(file: int) -> str:
        best = found.passage == max(index.passages_of(file), key=passages.__getitem__)
        line = lines[totals(line_of[first[found.term[best]] + 1], rarity[best], len(lines)).argmax()]
        return f"has the text of “{shorten(line, 80, placeholder='…')}”"

    return Signal((np.log1p(corpus.max_by_file(passages)) - 1).clip(0, 2), why)
