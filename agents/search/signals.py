"""Everything that speaks for a file, given one report. `ranking` weighs it."""

from collections.abc import Sequence

import numpy as np

from agents.search import clues, neighbours
from agents.search.clues import Signal
from agents.search.corpus import Corpus
from agents.search.paths import Role
from agents.search.relevance import Relevance
from agents.search.report import Report
from agents.search.terms import Field, Scores

# How much a file's second and third best passages add to its best one; 0 would be nothing.
_SOFTNESS = 0.4


class Signals:
    def __init__(self, corpus: Corpus, report: Report, earlier_fixes: Sequence[str] = ()) -> None:
        self._corpus, self._report = corpus, report
        self._relevance = relevance = Relevance(corpus, report)
        frames, frame_places = clues.frames(corpus, report)
        paths, quoted_places = clues.quoted_paths(corpus, report)
        defines, defined = clues.definitions(corpus, report)
        self.places = quoted_places | frame_places
        self.passage_matches = relevance.passages + defined + 0.3 * clues.word_pairs(corpus, report)
        # Faults are in passages that decide things, and a long one matches more words by chance.
        shape = np.log1p(corpus.passage_branches) / 3 - np.log1p(corpus.passage_lengths[Field.WORD]) / 6
        scores = self.passage_matches + shape
        # Within a file, being named and having the rare words matter more than they do between files.
        self.passage_order = scores + 6 * defined + relevance.coverage / 2
        passages = self._soft_maximum(scores)
        self.text = text = relevance.files + passages
        among_source = _scale(text[corpus.source])
        # Other files can lie far above every source file, where that scale would exaggerate their lead.
        elsewhere = np.sqrt(among_source * _scale(text[corpus.source], text.max()))
        scale = np.where(corpus.source, among_source, elsewhere)
        self.matched = (relevance.files > 0) | (frames.values + paths.values + defines.values > 0)

        def best(role: Role) -> Scores:
            return neighbours.witnesses(text, self.matched & (corpus.roles == role))

        tests = best(Role.TEST)
        self.by_name = {
            "words": Signal(relevance.files * scale, self._shared_words),
            "passage": Signal(passages * scale),
            "frames": frames,
            "quoted_path": paths,
            "defines": defines,
            "quotation": clues.quotations(corpus, report),
            "imported_by_source": neighbours.imported_by(corpus, best(Role.SOURCE)),
            "imported_by_test": neighbours.imported_by(corpus, tests),
            "named_like_match": neighbours.named_like(corpus, report, tests + best(Role.DOCUMENT)),
            "similar_commit": neighbours.similar_commits(corpus, report),
            "often_changed": neighbours.often_changed(corpus),
            "fixed_before": neighbours.fixed_before(corpus, earlier_fixes),
            "centrality": Signal(corpus.centrality / 4),
            "documented": Signal(corpus.documented / 4),
            "main_language": Signal(corpus.language_share),
            "size": Signal(np.log1p(corpus.words.clip(min=100)) / 5),
            "branching": Signal(
                (30 * corpus.sum_by_file(corpus.passage_branches) / (corpus.words + 200)).clip(max=2)
            ),
            "commentary": Signal(corpus.lengths[Field.COMMENT_WORD] / (corpus.words + 200)),
        }

    def _soft_maximum(self, of_passages: Scores) -> Scores:
        corpus = self._corpus
        best = corpus.max_by_file(of_passages)
        below = (of_passages - best[corpus.index.file_of]).clip(max=0)
        return best + _SOFTNESS * np.log(corpus.sum_by_file(np.exp(below / _SOFTNESS)) + 1e-9)

    def _shared_words(self, file: int) -> str:
        gains = self._relevance.gains[:, file]
        best = [
            self._relevance.words[word] for word in np.argsort(-gains)[:6] if gains[word] > gains.max() / 4
        ]
        return f"matches {', '.join(dict.fromkeys(self._report.spellings[word][:60] for word in best))}"


def _scale(scores: Scores, *others: float) -> float:
    """A long report spreads the text scores widely, which would drown the other signals."""
    leaders = np.append(np.sort(scores)[-11:], others)
    return 4 / (2 + float(np.ptp(leaders))) if len(leaders) else 1
