"""Backs up and restores a home of 1,000 teams and 100,000 runs, with 100,000 records of evidence."""

import tempfile
import time
from pathlib import Path

from storage import evidence
from tests.bench.table import Row, show
from tests.support.large_home import fill
from tests.support.patchroom import cli
from tests.support.record import transaction


def timed(*arguments):
    began = time.perf_counter()
    done = cli(*arguments)
    assert done.returncode == 0, done.stdout + done.stderr
    return time.perf_counter() - began


def measure():
    with tempfile.TemporaryDirectory() as folder:
        record, file = Path(folder, "home", "patchroom.db"), Path(folder, "backup.tar.gz")
        record.parent.mkdir()
        with transaction(record) as tx:
            fill(tx)
            for number in range(100_000):
                evidence.for_team(tx, number % 1000 + 1, "admin", "note", {"number": number})
        taking = timed("backup", file, "--home", record.parent)
        restoring = timed("restore", file, "--home", Path(folder, "restored"))
        return [
            Row(f"Backup of a {record.stat().st_size / 10**6:,.0f} MB record", f"{taking:.1f} s"),
            Row("Its restore, with every chain checked", f"{restoring:.1f} s"),
        ]


if __name__ == "__main__":
    show(measure())
