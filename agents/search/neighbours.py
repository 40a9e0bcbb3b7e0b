"""What other files, and the past, say about a file."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from agents.search.clues import Signal
from agents.search.corpus import Corpus
from agents.search.paths import module_of
from agents.search.report import Report
from agents.search.terms import Field, Scores, hashes, relative, totals

_WITNESSES = 5


def witnesses(scores: Scores, among: NDArray[np.bool_]) -> Scores:
    """Weights, which add up to one, for the few best files of a kind."""
    scores = np.where(among, scores, 0).clip(min=0)
    weights = np.zeros(len(scores))
    best = np.argsort(-scores, kind="stable")[:_WITNESSES]
    weights[best] = relative(scores[best]) ** 6
    return weights / (weights.sum() or 1)


def imported_by(corpus: Corpus, weights: Scores) -> Signal:
    """An import counts for less when the one file imports many, or many import the other."""
    importers, imported = corpus.importers, corpus.imported
    votes = weights[importers] / np.sqrt(np.bincount(importers)[importers] * np.bincount(imported)[imported])

    def why(file: int) -> str:
        return f"{corpus.paths[int(importers[(votes * (imported == file)).argmax()])]} matches and imports it"

    return Signal(relative(totals(imported, votes, corpus.size)), why)


def named_like(corpus: Corpus, report: Report, weights: Scores) -> Signal:
    """Tests and documents are usually named after the code that they are about."""
    words = {
        file: set(report.splitter.words(module_of(corpus.paths[file])))
        for file in np.flatnonzero(weights).tolist()
    }
    votes: defaultdict[str, float] = defaultdict(float)
    for file, each in words.items():
        for word in sorted(each):
            votes[word] += weights[file]
    found = corpus.index.find(Field.PATH_WORD, hashes(votes))
    rarity = np.log1p(corpus.source.sum() / (totals(found.term, corpus.source[found.file], len(votes)) + 0.5))
    shared = totals(found.file, (rarity * np.array(list(votes.values())))[found.term], corpus.size)

    def why(file: int) -> str:
        own = dict(
            zip(votes, rarity * np.isin(np.arange(len(votes)), found.term[found.file == file]), strict=True)
        )
        witness = max(
            words, key=lambda other: weights[other] * sum(own[word] for word in sorted(words[other]))
        )
        return f"{corpus.paths[witness]} matches and is named like it"

    return Signal(
        relative(corpus.source * shared / np.sqrt(corpus.lengths[Field.PATH_WORD].clip(min=1))), why
    )


def similar_commits(corpus: Corpus, report: Report) -> Signal:
    """Files changed by a commit whose subject has the report's rarer words."""
    values = np.zeros(corpus.size)
    subjects: dict[int, str] = {}
    for change, words in corpus.history:
        likeness = sum(
            rarity for word, rarity in words.items() if word in report.title_words and word in report.words
        )
        value = min(likeness / 10, 1) ** 2 / len(change.paths) ** 0.5
        for path in change.paths:
            if (file := corpus.numbers.get(path)) is not None and value > values[file]:
                values[file], subjects[file] = value, change.subject
    return Signal(values, lambda file: f"changed by “{subjects[file]}”")


def often_changed(corpus: Corpus) -> Signal:
    counts = corpus.commits
    return Signal(
        np.log1p(counts) / np.log1p(max(counts.max(), 20)),
        lambda file: f"changed in {counts[file]} recent commits",
    )


def fixed_before(corpus: Corpus, paths: Sequence[str]) -> Signal:
    values = np.zeros(corpus.size)
    values[[corpus.numbers[path] for path in paths if path in corpus.numbers]] = 1
    return Signal(values, lambda _: "the fix for a similar report changed it")
