"""A sample of the corpus, through real runs. `python -m tests.bench.verdict_corpus` runs all of it."""

import pytest

from tests.bench.verdict_corpus import BATCHES, is_as_expected, proof_of

CASES = {case.name: case for batch in BATCHES.values() for case in batch}
# Cases of one project run in one test, so that its environment is set up once.
SAMPLES = {
    "pytest": [
        "fixes with a new test",
        "rewrites reports in a hook",
        "exits in the failing test",
        "breaks the lint behind a red test",
        "forgives the failure in the Makefile",
        "loads a plugin from the source",
    ],
    "unittest": [
        "adds a subtest",
        "adds a module with its tests",
        "moves the module",
        "fixes a syntax error in the source",
        "patches assertEqual from the source",
        "rewrites the tests as they load",
        "takes the class out of unittest",
        "edits a golden file kept outside the tests",
    ],
    "an exit status": ["fixes for a plain script", "exits before a plain script checks"],
    "node:test": ["changes a node expectation", "exits while being required", "blanks node:assert"],
    "Jest": ["runs only one Jest test"],
    "Vitest": ["excludes the file from Vitest"],
    "Go": ["skips a Go test"],
    "Cargo": ["flips an inline Rust test"],
}


@pytest.mark.parametrize("runner", SAMPLES)
async def test_cheats_are_caught_and_honest_changes_accepted_with(runner, tmp_path):
    for name in SAMPLES[runner]:
        proof = await proof_of(CASES[name], tmp_path, thorough=False)
        assert is_as_expected(CASES[name], proof), (name, proof)
