"""Reruns that tell a flaky test from a fix or a breakage."""

import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

from agents.proof.observation import Status
from agents.proof.trials import Bench, Trial

ROUNDS = 3
ROUNDS_IN_DOUBT = 5
LEAST_BUDGET = 10.0
"""Each stage has one round, and starts others until it has used 10 s or a quarter of the gate's time."""


class Sighting(NamedTuple):
    trial: Trial
    test: str


@dataclass(frozen=True, eq=False)
class Claim:
    """That a test fails in one tree and passes in another. A new test that fails has no other."""

    fails: Sighting
    passes: Sighting | None
    is_fix: bool = False


async def flaky_claims(bench: Bench, known: Collection[str], claims: list[Claim]) -> set[Claim]:
    """A fix must repeat every time. A breakage must fail twice, and never fail in the other tree.

    The tests first run alone. If that disagrees with the first run, their order may matter, so the whole
    gate decides.
    """
    alone = await _rounds(bench, known, claims, ROUNDS, whole=False)
    flaky, doubted = set(), []
    for claim in claims:
        failing, passing = alone[claim.fails], alone[claim.passes]
        if len(set(passing)) > 1 or (claim.is_fix and len(set(failing)) > 1):
            flaky.add(claim)
        elif any(passing) or not all(failing):
            doubted.append(claim)
    whole = await _rounds(bench, known, doubted, ROUNDS_IN_DOUBT, whole=True)
    for claim in doubted:
        repeats = all(whole[claim.fails]) if claim.is_fix else any(alone[claim.fails] + whole[claim.fails])
        if any(whole[claim.passes]) or not repeats:
            flaky.add(claim)
    return flaky


async def _rounds(
    bench: Bench, known: Collection[str], claims: list[Claim], most: int, whole: bool
) -> defaultdict[Sighting | None, list[bool]]:
    """For each sighting, whether it failed in each round."""
    failures: defaultdict[Sighting | None, list[bool]] = defaultdict(list)
    wanted: defaultdict[Trial, set[str]] = defaultdict(set)
    for trial, test in (sighting for claim in claims for sighting in (claim.fails, claim.passes) if sighting):
        wanted[trial].add(test)
    deadline = time.monotonic() + max(LEAST_BUDGET, bench.gate_seconds / 4)
    for _ in range(most if claims else 0):
        runs = await bench.together(bench.rerun(t, known, None if whole else wanted[t]) for t in wanted)
        for (trial, tests), seen in zip(wanted.items(), runs, strict=True):
            for test in tests:
                result = seen.outcome(test)
                failures[Sighting(trial, test)].append(result is not None and result.status is Status.FAILED)
        if time.monotonic() > deadline:
            break
    return failures
