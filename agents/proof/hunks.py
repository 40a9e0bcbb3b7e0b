"""Finds the changed source that no test depends on, by taking it out again."""

import asyncio
from collections import defaultdict
from contextlib import suppress

from agents.proof.findings.finding import note
from agents.proof.observation import Status
from agents.proof.reading import syntax
from agents.proof.reading.change import Change, ChangedFile, Hunk, Role
from agents.proof.results import Finding
from agents.proof.trials import Bench, Trial

LEAST_BUDGET = 30.0
"""The check stops after 30 s, or twice the gate's time if that is longer."""
MOST_HUNKS = 100

Place = tuple[ChangedFile, Hunk]


async def untested_hunks(bench: Bench, change: Change, head: Trial, fixed: list[str]) -> list[Finding]:
    places = await asyncio.to_thread(_places, change)
    if len(places) < 2:
        return []

    async def is_missed(taken: list[Place], tests: list[str] | None) -> bool:
        hunks = defaultdict(list)
        for file, hunk in taken:
            hunks[file].append(hunk)
        files = change.with_contents({file: file.without(own) for file, own in hunks.items()})
        trial = Trial(await bench.mix(head.commit, files), head.environment, head.seen)
        seen = await bench.rerun(trial, (), tests)
        passing = tests or head.seen.having(Status.PASSED) or [part.id for part in head.seen.parts if part.ok]
        return any(seen.status(test) is not Status.PASSED for test in passing)

    # The fixed tests are quick, and account for most hunks. The whole gate then gets the rest.
    undecided, spare, untested = list(places), [], []
    with suppress(TimeoutError):
        async with asyncio.timeout(max(LEAST_BUDGET, 2 * bench.gate_seconds)):
            for place in places[:MOST_HUNKS]:
                if await is_missed([place], fixed):
                    undecided.remove(place)
                else:
                    spare.append(place)
            if 1 < len(spare) < len(places) and not await is_missed(spare, None):
                untested, spare = spare, []
            for place in spare:
                if await is_missed([place], None):
                    undecided.remove(place)
                else:
                    untested.append(place)

    findings = [
        note("untested_hunk", file.path, hunk.start + 1, "No test depends on this change.", *file.sides(hunk))
        for file, hunk in untested
    ]
    if left := [place for place in undecided if place not in untested]:
        text = f"There was no time to check whether tests depend on {len(left)} of the {len(places)} hunks."
        findings.append(note("hunks_unchecked", left[0][0].path, left[0][1].start + 1, text))
    return findings


def _places(change: Change) -> list[Place]:
    """Hunks of comments, docstrings and layout are left out."""
    places = []
    for file in change.having(Role.SOURCE):
        if file.is_code and file.after and not file.is_generated:
            old, new = (_tokens_by_row(file.path, content or b"") for content in (file.before, file.after))
            for hunk in file.hunks:
                sides = (old, range(hunk.old_start, hunk.old_end)), (new, range(hunk.start, hunk.end))
                was, now = ([token for row in rows for token in tokens[row]] for tokens, rows in sides)
                if was != now or (was and file.path.endswith(".py") and _is_indented_anew(file, hunk)):
                    places.append((file, hunk))
    return places


def _is_indented_anew(file: ChangedFile, hunk: Hunk) -> bool:
    old, new = file.old_lines[hunk.old_start], file.lines[hunk.start]
    return len(old) - len(old.lstrip()) != len(new) - len(new.lstrip())


def _tokens_by_row(path: str, content: bytes) -> defaultdict[int, list[str]]:
    rows: defaultdict[int, list[str]] = defaultdict(list)
    pending = [syntax.parse(path, content)]
    while pending:
        node = pending.pop()
        if node.type in syntax.STRINGS or (not node.child_count and node.type not in syntax.COMMENTS):
            for row in range(node.start_point[0], node.end_point[0] + 1):
                rows[row] += syntax.shape(node).split()
        elif not syntax.is_docstring(node) and node.type not in syntax.COMMENTS:
            pending += reversed(node.children)
    return rows
