"""The reports that the locator is measured on, and the releases that they are about."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np

from tests.bench.real_bugs_data import release_repo

WORK = Path(tempfile.gettempdir(), "patchroom-locate-bench")


def reports_by_release(data):
    """(package, version) → its reports, from DATA/localization/dev.jsonl."""
    releases = defaultdict(list)
    for line in Path(data, "localization", "dev.jsonl").read_text().splitlines():
        report = json.loads(line)
        releases[report["package"], report["version"]].append(report)
    return dict(sorted(releases.items()))


def release(package, version):
    return release_repo(package, version, WORK / "releases")


def cache_of(folder):
    """One for each release, since a cache keeps only the most recent folders."""
    return WORK / "cache" / folder.name


def print_accuracy(projects, ranks):
    """A report's rank is that of the last of its files."""
    projects, ranks = np.array(projects), np.array(ranks)
    print(f"{'':10}{'reports':>8}{'Acc@1':>8}{'Acc@5':>8}{'Acc@10':>8}")
    for name in [*sorted(set(projects)), "all"]:
        own = ranks if name == "all" else ranks[projects == name]
        print(f"{name:10}{len(own):8}" + "".join(f"{100 * (own <= k).mean():8.1f}" for k in (1, 5, 10)))
