"""Scores the locator as it ships, through the call that `patchroom locate` makes.

Usage: python -m tests.bench.locate_accuracy DATA_FOLDER [--misses]

The shipped weights were fitted on dev.jsonl, so on those reports this figure flatters. `locate_fit` gives
the one with each project left out. `--misses` lists the reports whose files are not all in the top five.
"""

import math
import sys

from agents.search.locate import locate_folder
from tests.bench.locate_data import cache_of, print_accuracy, release, reports_by_release

if __name__ == "__main__":
    projects, ranks = [], []
    for (package, version), reports in reports_by_release(sys.argv[1]).items():
        folder = release(package, version)
        for report in reports:
            text, gold = report["problem_statement"], report["gold_files"]
            paths = [hit.path for hit in locate_folder(folder, text, cache=cache_of(folder))]
            projects.append(package)
            ranks.append(max(paths.index(path) + 1 if path in paths else math.inf for path in gold))
            if "--misses" in sys.argv and ranks[-1] > 5:
                print(f"{report['id']}: {text.splitlines()[0]}\n    fixed in {gold}\n    found {paths[:3]}")
    print_accuracy(projects, ranks)
