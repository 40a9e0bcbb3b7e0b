"""Times `verify` on long chains, and `recall` over many runbooks.

Usage: python -m tests.bench.record_speed
"""

import itertools
import random
import statistics
import string
import tempfile
import time
from pathlib import Path

from agents.record.export import export_bundle
from agents.record.signing import Signer
from agents.record.verify import verify
from storage import evidence, runbooks
from storage.runbooks import Meaning, Runbook
from tests.bench.table import at_least, at_most, p95, show
from tests.support.record import add_run, add_team, transaction


def verify_speed(folder, records):
    with transaction(folder / f"chain{records}.db") as tx:
        run = add_run(tx, add_team(tx))
        for number in range(records):
            payload = {
                "commit": f"{number:040x}",
                "state": "red",
                "passed": 684,
                "failed": ["tests/test_a.py::test_b"],
            }
            evidence.for_run(
                tx, run.id, "verifier", "gate", payload | {"output": "AssertionError: 1 != 2\n" * 5}
            )
        text = export_bundle(tx, run, Signer(folder / "key")).text().encode()
    seconds = []
    for _ in range(3):
        started = time.perf_counter()
        assert verify(text, []).valid
        seconds.append(time.perf_counter() - started)
    return at_least(f"`verify`, {records:,} records", records / statistics.median(seconds), 20_000, "/s", 0)


def recall_speed(folder, count):
    """Words follow Zipf's law, as in prose, and so do those of the queries."""
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(3, 9))) for _ in range(50_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))

    def prose(length):
        return " ".join(chance.choices(words, cum_weights=weights, k=length))

    meanings = [Meaning(model="m", vector=[chance.gauss() for _ in range(768)]) for _ in range(200)]
    with transaction(folder / f"runbooks{count}.db") as tx:
        for number in range(count):
            runbook = Runbook(
                source="api", card=f"api-{number}", title=prose(8), text=prose(80), merged=True, paths=()
            )
            runbooks.add_meaning(tx, runbooks.add(tx, runbook), meanings[number % 200])
    with transaction(folder / f"runbooks{count}.db") as tx:
        for label, length, meaning in (
            ("3 words", 3, None),
            ("a report", 60, None),
            ("3 words and meaning", 3, meanings[0]),
        ):
            took = []
            for _ in range(100):
                query, started = prose(length), time.perf_counter()
                assert runbooks.nearest(tx, "api", query, meaning, 3)
                took.append(1000 * (time.perf_counter() - started))
            yield at_most(f"`recall` p95, {count:,} runbooks, {label}", p95(took), 50, " ms", 0)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        show(
            [
                *(verify_speed(Path(name), size) for size in (10_000, 100_000)),
                *recall_speed(Path(name), 100_000),
            ]
        )
