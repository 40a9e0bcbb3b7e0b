"""How much likelier the report's words are in a file, and in a passage of it, than in the project at large.

This is query likelihood. A file is a mixture of its text, comments, names and path, and a passage adds its
own text and name to its file's. A word that several of these have therefore counts little more than once.
"""

import numpy as np

from agents.search.corpus import Corpus
from agents.search.index import Postings
from agents.search.report import Report
from agents.search.terms import Field, Integers, Scores, hashes, totals

_MOST_WORDS = 150
# A field's weight in the mixture, and the length that is added to it so that short ones do not win by chance.
_IN_FILE = {
    Field.WORD: (0.1, 1000),
    Field.COMMENT_WORD: (0.3, 1000),
    Field.NAME_WORD: (0.3, 50),
    Field.OWNER_WORD: (0.05, 20),
    Field.PATH_WORD: (1.0, 2),
}
_IN_PASSAGE = {Field.WORD: (0.55, 100), Field.NAME_WORD: (0.3, 0), Field.OWNER_WORD: (0.2, 0)}


class Relevance:
    def __init__(self, corpus: Corpus, report: Report) -> None:
        self._corpus = corpus
        self.words = _known_words(corpus, report)
        weights = np.array([report.words[word] for word in self.words])
        weights /= np.sqrt((weights**2).sum() + 2.5)
        hashed = hashes(self.words)
        found = {field: corpus.index.find(field, hashed) for field in _IN_FILE}
        usual = self._usual_rates(found[Field.WORD], found[Field.PATH_WORD])
        in_file = self._rates_by_file(found)
        in_file += usual[:, None]
        self.gains: Scores = np.log(in_file / usual[:, None])  # by word and file
        self.gains *= weights[:, None]
        self.files = self.gains.sum(axis=0)
        word, passage, rate = self._rates_by_passage(found)
        gain = weights[word] * np.log1p(rate / in_file[word, corpus.index.file_of[passage]])
        self.passages = totals(passage, gain, len(corpus.index.passages))
        rarity = np.log((corpus.index.file_of >= 0).sum() / np.bincount(word)[word])
        self.coverage = totals(passage, weights[word] * rarity, len(corpus.index.passages))

    def _usual_rates(self, found: Postings, in_paths: Postings) -> Scores:
        """Tests and documents count too: they say which words people use whatever the subject is."""
        corpus, size = self._corpus, len(self.words)
        in_source = corpus.source[found.file]
        source_words = corpus.words[corpus.source].sum()
        times = totals(found.term, found.times * in_source, size)
        elsewhere = totals(found.term, found.times, size) - times
        passages = totals(found.term, in_source, size)
        rates: Scores = (
            0.3 * (times + 1) / (source_words + 1e4)
            + 0.5 * (elsewhere + 1) / (corpus.words.sum() - source_words + 1e4)
            + 0.004 * (passages + 1) / (corpus.source_passages.sum() + 200)
            # The project's name is in every path.
            + 0.02 * totals(in_paths.term, corpus.source[in_paths.file], size) / (corpus.source.sum() + 20)
        )
        return rates

    def _rates_by_file(self, found: dict[Field, Postings]) -> Scores:
        size = self._corpus.size
        cells, rates = [], []
        for field, (weight, padding) in _IN_FILE.items():
            postings = found[field]
            cells.append(postings.term * size + postings.file)
            rates.append(postings.times * (weight / (self._corpus.lengths[field] + padding))[postings.file])
        return totals(np.concatenate(cells), np.concatenate(rates), len(self.words) * size).reshape(-1, size)

    def _rates_by_passage(self, found: dict[Field, Postings]) -> tuple[Integers, Integers, Scores]:
        size = len(self._corpus.index.passages)
        cells, rates = [], []
        for field, (weight, padding) in _IN_PASSAGE.items():
            postings = found[field]
            cells.append(postings.term * size + postings.passage)
            lengths = self._corpus.passage_lengths[field][postings.passage]
            rates.append(weight * postings.times / (lengths + padding))
        joined = np.concatenate(cells)
        order = np.argsort(joined, kind="stable")
        starts = np.flatnonzero(np.diff(joined[order], prepend=-1))
        word, passage = np.divmod(joined[order][starts], size)
        return word, passage, np.add.reduceat(np.concatenate(rates)[order], starts)


def _known_words(corpus: Corpus, report: Report) -> list[str]:
    """The weightiest of the words that the tree has at all."""
    words = sorted(report.words, key=report.words.__getitem__, reverse=True)
    hashed = hashes(words)
    known = corpus.index.has(Field.WORD, hashed) | corpus.index.has(Field.PATH_WORD, hashed)
    return [words[place] for place in np.flatnonzero(known)[:_MOST_WORDS]]
