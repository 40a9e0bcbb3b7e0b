"""What a verdict costs, in runs of a 10-second gate, with the base's results cached.

Usage: python -m tests.bench.verdict_cost [ROUNDS]
"""

import asyncio
import sys
import tempfile
import time
from statistics import median

from agents.proof.gate import run_gate
from agents.proof.prove import prove
from tests.bench.corpus.projects import FIX, PYTEST, RED, SOURCE, TESTS, append, case, swap
from tests.bench.table import at_most, show
from tests.bench.verdict_corpus import commits_of

# The slow tests share a file with those that change, so that choosing files is not enough.
SLOW = {
    TESTS: append(
        '\n\n@pytest.mark.parametrize("n", range(100))\n'
        'def test_slow(n):\n    __import__("time").sleep(0.1)\n'
    )
}
EXPECTATION = {SOURCE: swap('f"$', 'f"€'), TESTS: swap("$19.99", "€19.99")}
SCENARIOS = {
    "a fix and a new test": ([FIX, RED], 1.5),
    "an existing test changed": ([EXPECTATION], 2.5),
}


async def measure(changes, folder, turn):
    """A line in the README makes each round's head a new tree, which no cache has seen."""
    each = case("", PYTEST, "", *changes, {"README.md": append(f"{turn}\n")}, base=[SLOW])
    workspace, recipe, base, head = await commits_of(each, folder)
    gate = (await run_gate(workspace, recipe, base, fresh=True)).seconds
    steps = {}
    start = time.monotonic()
    proof = await prove(
        workspace, recipe, base, head, progress=lambda s: steps.setdefault(s[:5], time.monotonic())
    )
    whole = time.monotonic() - start
    assert proof.verdict == "proven", proof
    return gate, (steps["rerun"] - start) / gate, whole / gate


async def rows(rounds=3):
    found = []
    with tempfile.TemporaryDirectory() as folder:
        for title, (changes, target) in SCENARIOS.items():
            samples = [await measure(changes, folder, turn) for turn in range(rounds)]
            _, verdict, whole = map(median, zip(*samples, strict=True))
            what = f"A verdict on {title}, in runs of the gate ({whole:.2f}× with reruns and the hunk check)"
            found.append(at_most(what, verdict, target, "×"))
    return found


if __name__ == "__main__":
    show(asyncio.run(rows(*map(int, sys.argv[1:]))))
