"""The reports that the locator is measured on, and the releases that they are about."""

import json
import tempfile
from collections import defaultdict
from pathlib import Path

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
