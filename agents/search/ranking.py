"""Weighs the signals into hits."""

import json
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from agents.search.corpus import Corpus
from agents.search.hits import Hit
from agents.search.paths import Role
from agents.search.report import Report, Zone
from agents.search.signals import Signals
from agents.search.terms import Scores

FITTED_WEIGHTS = Path(__file__).with_name("weights.json")
# The benchmark's releases have no history and no runbooks, so these cannot be fitted on it.
CHOSEN_WEIGHTS = {"similar_commit": 1.0, "often_changed": 0.8, "fixed_before": 1.0}

_HANDICAPS = {Role.TEST: 4.0, Role.DOCUMENT: 4.0, Role.OTHER: 2.5}
_ASKS_FOR = {
    Role.TEST: re.compile(r"^\W*(\w+ )?tests? (for|of|is|are)\b|\bflaky\b", re.IGNORECASE),
    Role.DOCUMENT: re.compile(
        r"^\W*docs?\b|\b(readme|changelog|typo|in the doc(s|umentation))\b", re.IGNORECASE
    ),
}
# The value from which each of these is a reason.
_OUTRIGHT = {"frames": 0, "quoted_path": 0.2, "quotation": 0.3, "defines": 0.2, "words": 0}
_MOST_SYMBOLS = 3
_MOST_REASONS = 4
_LEAST_REASON = 0.25


@cache
def weights() -> dict[str, float]:
    return {**json.loads(FITTED_WEIGHTS.read_text()), **CHOSEN_WEIGHTS}


def handicaps(corpus: Corpus, report: Report, signals: Signals) -> Scores:
    """Most faults are in source files. Other files catch up when the title asks for them."""
    title = report.zones[Zone.TITLE]
    values = np.zeros(corpus.size)
    for role, handicap in _HANDICAPS.items():
        asked = role in _ASKS_FOR and _ASKS_FOR[role].search(title)
        files = np.flatnonzero(corpus.roles == role)
        files = files[np.argsort(-signals.text[files], kind="stable")]
        # A failing test's output matches all its sibling tests, which must not crowd out the code.
        values[files] = handicap / 4 if asked else handicap * (1 + np.arange(len(files)).clip(max=4) / 4)
    for file in np.flatnonzero(signals.by_name["quoted_path"].values).tolist():
        if corpus.paths[file].rpartition("/")[2] in title and corpus.roles[file] != Role.TEST:
            values[file] = 0
    return values


def rank(corpus: Corpus, text: str, top: int, earlier_fixes: Sequence[str] = ()) -> list[Hit]:
    report = Report(text)
    signals = Signals(corpus, report, earlier_fixes)
    scores = -handicaps(corpus, report, signals)
    for name, signal in signals.by_name.items():
        scores += weights()[name] * signal.values
    candidates = np.flatnonzero(signals.matched)
    best = candidates[np.argsort(-scores[candidates].round(6), kind="stable")[:top]]
    return [_hit(corpus, signals, file, scores[file]) for file in best.tolist()]


def _hit(corpus: Corpus, signals: Signals, file: int, score: float) -> Hit:
    index = corpus.index
    passages, line = _passages(corpus, signals, file)
    symbols = dict.fromkeys(filter(None, map(index.name, passages)))
    return Hit(
        path=_printable(corpus.paths[file]),
        score=round(score, 3),
        symbols=tuple(symbols)[:_MOST_SYMBOLS],
        why=_reasons(signals, file),
        line=line or (int(index.passages["line"][passages[0]]) if passages else 1),
    )


def _passages(corpus: Corpus, signals: Signals, file: int) -> tuple[list[int], int]:
    """The matching passages, best first, and the line that the report gives, unless the code has moved."""
    index = corpus.index
    own = index.passages_of(file)
    least = signals.passage_matches[own].max() / 3
    matching = [passage for passage in own if signals.passage_matches[passage] > least]
    matching.sort(key=lambda passage: -signals.passage_order[passage])
    if len(matching) > 1 and index.name(matching[1]).startswith(f"{index.name(matching[0])}."):
        matching[:2] = matching[1], matching[0]  # the method says more than its class
    if place := signals.places.get(file):
        lines = index.passages[["line", "last_line"]]
        around = [passage for passage in own if lines[passage][0] <= place.line <= lines[passage][1]]
        named = [p for p in own if place.function and index.name(p).rpartition(".")[2] == place.function]
        if named and set(named).isdisjoint(around):
            return [max(named, key=signals.passage_order.__getitem__), *matching], 0
        if around:
            return [around[-1], *matching], place.line
    return matching, 0


def _reasons(signals: Signals, file: int) -> tuple[str, ...]:
    """What the report says outright comes before what is inferred; the strongest reason is always given."""
    shares = {
        name: (weights()[name] * signal.values[file], signal.why)
        for name, signal in signals.by_name.items()
        if signal.why and signal.values[file] > 0
    }
    outright = [
        name for name in _OUTRIGHT if name in shares and signals.by_name[name].values[file] >= _OUTRIGHT[name]
    ]
    inferred = sorted(
        (name for name in shares if shares[name][0] >= _LEAST_REASON), key=lambda n: -shares[n][0]
    )
    chosen = list(dict.fromkeys(outright + inferred)) or [max(shares, key=lambda name: shares[name][0])]
    return tuple(_printable(shares[name][1](file)) for name in chosen[:_MOST_REASONS])


def _printable(text: str) -> str:
    """A file's name may be any bytes."""
    return text.encode(errors="replace").decode()
