"""Fits the locator's weights, and scores them with each project left out in turn.

Usage: python -m tests.bench.locate_fit DATA_FOLDER [--write] [--ablate]

The model is a softmax over a report's files, fitted by Newton's method. `--write` saves the weights fitted on
all projects, which are the ones that ship. `--ablate` scores again without each signal in turn.
"""

import asyncio
import json
import sys
from collections import Counter
from typing import NamedTuple

import numpy as np

from agents.search.locate import folder_corpus
from agents.search.ranking import CHOSEN_WEIGHTS, FITTED_WEIGHTS, handicaps
from agents.search.report import Report
from agents.search.signals import Signals
from tests.bench.locate_data import cache_of, print_accuracy, release, reports_by_release
from tests.bench.table import at_least, show

PENALTY = 2.0


class Case(NamedTuple):
    """One report, with a row for each file that it matches at all, tests and documents included."""

    project: str
    signals: np.ndarray
    handicaps: np.ndarray
    is_source: np.ndarray
    is_gold: np.ndarray
    golds: int


def extract(data):
    cases = []
    for (package, version), reports in reports_by_release(data).items():
        folder = release(package, version)
        corpus = asyncio.run(folder_corpus(folder, cache_of(folder)))
        for each in reports:
            report = Report(each["problem_statement"])
            signals = Signals(corpus, report)
            names = [name for name in signals.by_name if name not in CHOSEN_WEIGHTS]
            rows = signals.matched
            values = np.stack([signals.by_name[name].values[rows] for name in names], axis=1)
            gold = np.isin(corpus.paths, each["gold_files"])[rows]
            handicap = handicaps(corpus, report, signals)[rows]
            cases.append(Case(package, values, handicap, corpus.source[rows], gold, len(each["gold_files"])))
    return names, cases


def fit(cases):
    """On source files, since no report here was fixed elsewhere. A large project's reports count for less."""
    sizes = Counter(case.project for case in cases)
    shares = np.array([max(sizes[case.project], 20) ** -0.3 for case in cases])
    lists = [
        (share / shares.mean(), case.signals[case.is_source], case.signals[case.is_gold].mean(axis=0))
        for share, case in zip(shares, cases, strict=True)
        if case.is_gold.any()
    ]
    weights = np.zeros(cases[0].signals.shape[1])
    for _ in range(100):
        slope, curvature = PENALTY * weights, PENALTY * np.eye(len(weights))
        for share, rows, gold in lists:
            scores = rows @ weights
            chances = np.exp(scores - scores.max())
            chances /= chances.sum()
            expected = chances @ rows
            slope += share * (expected - gold)
            curvature += share * ((rows.T * chances) @ rows - np.outer(expected, expected))
        step = np.linalg.solve(curvature, slope)
        # Far from the optimum a whole step overshoots.
        weights -= step / max(1, 2 * np.abs(step).max())
        if np.abs(step).max() < 1e-3:
            return weights
    raise SystemExit("The fit did not converge.")


def last_gold_rank(case, weights):
    order = np.argsort(case.handicaps - case.signals @ weights, kind="stable")
    places = np.flatnonzero(case.is_gold[order]) + 1
    return places[-1] if len(places) == case.golds else np.inf


def left_out_ranks(cases):
    projects = {case.project for case in cases}
    weights = {project: fit([case for case in cases if case.project != project]) for project in projects}
    return [last_gold_rank(case, weights[case.project]) for case in cases]


if __name__ == "__main__":
    names, cases = extract(sys.argv[1])
    print("Each project scored with weights fitted on the others:")
    left_out = np.array(left_out_ranks(cases))
    print_accuracy([case.project for case in cases], left_out)
    for column, name in enumerate(names if "--ablate" in sys.argv else ()):
        ranks = np.array(left_out_ranks([c._replace(signals=np.delete(c.signals, column, 1)) for c in cases]))
        print(f"without {name:20}{100 * (ranks <= 1).mean():6.1f}{100 * (ranks <= 5).mean():8.1f}")
    fitted = json.dumps(dict(zip(names, fit(cases).round(2).tolist(), strict=True)), indent=2)
    print(f"Weights fitted on all projects: {fitted}")
    if "--write" in sys.argv:
        FITTED_WEIGHTS.write_text(fitted + "\n")
    what = f"The locator's Acc@{{}} on {len(cases)} reports, each project left out"
    show(
        [
            at_least(what.format(k), 100 * float((left_out <= k).mean()), least, "%", 1)
            for k, least in ((1, 66), (5, 87))
        ]
    )
