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
    Field.NAME_WORD: (0.1, 20),
    Field.OWNER_WORD: (0.05, 20),
    Field.PATH_WORD: (0.5, 2),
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
        usual = self._usual_rates(found[Field.WORD])[:, None]
        rates = {field: self._rates_by_file(field, postings) for field, postings in found.items()}
        in_file = usual + sum(_IN_FILE[field][0] * rate for field, rate in rates.items())

        self.gains: Scores = weights[:, None] * np.log(in_file / usual)  # by word and file
        self.files = self.gains.sum(axis=0)
        in_title = np.array([word in report.title_words for word in self.words], bool)
        self.comments = weights[in_title] @ np.log1p(
            2 * rates[Field.COMMENT_WORD][in_title] / usual[in_title]
        )
        self.paths = (weights * np.log1p(1e-2 / usual[:, 0])) @ (rates[Field.PATH_WORD] > 0)

        word, passage, rate = self._rates_by_passage(found)
        gain = weights[word] * np.log1p(rate / in_file[word, corpus.index.file_of[passage]])
        self.passages = totals(passage, gain, len(corpus.index.passages))

    def _usual_rates(self, found: Postings) -> Scores:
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
        )
        return rates

    def _rates_by_file(self, field: Field, found: Postings) -> Scores:
        size = self._corpus.size
        times = totals(found.term * size + found.file, found.times, len(self.words) * size)
        return times.reshape(-1, size) / (self._corpus.lengths[field] + _IN_FILE[field][1])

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
