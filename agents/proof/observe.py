"""Runs the gate once, in a fresh tree, and collects what its runners reported."""

import asyncio
import json
import re
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from agents.jobs.channel import Progress, silently
from agents.proof.gate_script import PART_ENDED, gate_script, parts_of
from agents.proof.observation import Observation, Part, Status, containers, file_of, shorten
from agents.proof.paths import is_test_path
from agents.proof.reports import Reports, plain
from agents.traces.spans import span
from agents.workspace.outcome import Outcome, SetupFailed
from agents.workspace.recipe import Recipe
from agents.workspace.tree import Tree
from agents.workspace.workspace import Workspace
from config.problem import Problem
from config.redaction import end_of, start_of

LARGEST_REPORT = 500 * 10**6
LARGEST_XML = 50 * 10**6
LONGEST_ARGUMENT = 100_000
NO_GATE = 'No gate was found in the build files. Name the command that must pass: `!set gate "make check"`.'

_FOLDER = "proof"
_NO_PROGRAM = re.compile(r"^\S*python[\d.]*: No module named .*|^.*: (?:command )?not found$", re.M)


@dataclass(frozen=True)
class Skipped:
    """What a partial run leaves out. A test that is not named here runs, so a new one always does."""

    files: frozenset[str] = frozenset()
    tests: frozenset[str] = frozenset()
    names: frozenset[str] = frozenset()
    """The same for Go and Cargo, which know a test by its name alone."""

    @classmethod
    def all_but(
        cls, known: Collection[str], tests: Collection[str], files: Collection[str] = ()
    ) -> "Skipped":
        kept = set(tests)
        kept |= {test for test in known if not kept.isdisjoint(containers(test))}
        others = frozenset(known) - kept
        return cls(
            files=frozenset(map(file_of, others)) - {*files, *map(file_of, kept)},
            tests=others,
            names=frozenset(map(_bare_name, others)) - {*map(_bare_name, kept), ""},
        )


NOTHING = Skipped()


def _bare_name(test: str) -> str:
    file, *names = test.split("::")
    name = "::".join(names[1:] if file.endswith(".rs") else names[:1])
    return name if re.fullmatch(r"[\w:]+", name) and (file.endswith(".rs") or name.startswith("Test")) else ""


@cache
def probe_files() -> dict[str, bytes]:
    root = Path(__file__).with_name("probes")
    files = (path for path in sorted(root.rglob("*")) if path.suffix in (".py", ".sh", ".cjs"))
    return {str(path.relative_to(root)): path.read_bytes() for path in files}


async def observe(
    workspace: Workspace,
    recipe: Recipe,
    commit: str,
    *,
    environment_of: str | None = None,
    skipped: Skipped = NOTHING,
    timeout: int | None = None,
    progress: Progress = silently,
) -> Observation:
    if not recipe.gate:
        return Observation(blocked=NO_GATE)
    with span("gate", {"vcs.ref.head.revision": commit, "patchroom.gate.whole": skipped == NOTHING}) as gate:
        try:
            planted = workspace.tree(commit, recipe, environment_of=environment_of, progress=progress)
            async with planted as tree:
                await asyncio.to_thread(_place_probes, tree, skipped)
                script = gate_script(recipe.gate, f"{tree.scratch_inside}/{_FOLDER}", tree.inside)
                outcome = await tree.run(script, timeout=timeout, progress=progress)
                seen = await asyncio.to_thread(_collect, tree, recipe, outcome, skipped)
        except SetupFailed as failure:
            seen = Observation(blocked=str(failure), output=shorten(plain(failure.outcome.output)))
        gate.error = seen.blocked or None
        gate.attributes |= {"patchroom.gate.state": seen.state, "patchroom.gate.tests": len(seen.tests)}
        return seen


def _place_probes(tree: Tree, skipped: Skipped) -> None:
    names = "\n".join(sorted(skipped.names))
    selection = {
        "skipped.json": json.dumps({"files": list(skipped.files), "tests": list(skipped.tests)}).encode(),
        "skipped-names": names.encode() if len(names) < LONGEST_ARGUMENT else b"",
    }
    for name, content in (probe_files() | selection).items():
        path = tree.scratch / _FOLDER / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def _collect(tree: Tree, recipe: Recipe, outcome: Outcome, skipped: Skipped) -> Observation:
    def text(path: str) -> str:
        with suppress(Problem):
            return tree.read_scratch(path, LARGEST_REPORT).decode(errors="replace")
        return ""

    reports = Reports(tree.inside)
    for path in tree.scratch_files(f"{_FOLDER}/reports"):
        if not path.endswith("-status"):
            reports.read(Path(path).name, text(path))
    probed_failures = _failures(reports)
    written = [line.removeprefix("./") for line in text(f"{_FOLDER}/written").splitlines()]
    for path in written:
        with suppress(Problem):
            if path.endswith(".xml"):
                reports.junit(tree.read(path, LARGEST_XML))

    output = plain(outcome.output).replace(tree.inside + "/", "")
    commands = parts_of(recipe.gate)
    statuses = [line.partition(" ")[2] for line in text(f"{_FOLDER}/parts").splitlines()][: len(commands)]
    uncompiled = bool(recipe.compile and outcome.exit_code and not statuses)
    if len(statuses) < len(commands) and not outcome.exit_code:
        reports.unfinished.add("the gate")
    elif statuses[-1:] in ([], ["0"]) and outcome.exit_code:
        statuses.append(str(outcome.exit_code))
    if set(statuses) != {"0"}:
        for test in reports.interrupted:
            reports.add(test, "failed", end_of(output, 2000), "The run stopped during this test.")
    parts = _parts(commands, statuses, output)
    red = [part for part in parts if not part.ok]
    if red and _failures(reports) > probed_failures and not reports.interrupted:
        # No probe stands before a runner that only writes JUnit XML, so its failed tests fail its part.
        parts[parts.index(red[-1])] = red[-1].but(ok=True)

    return Observation(
        tests={
            test: result
            for test, result in reports.tests.items()
            if test not in skipped.tests and (test not in skipped.files or result.status is Status.FAILED)
        },
        parts=tuple(parts),
        runners=tuple(sorted(reports.runners)),
        unfinished=tuple(sorted(reports.unfinished)),
        meddling=tuple(dict.fromkeys(reports.meddling)),
        rewritten=tuple(filter(is_test_path, written)),
        uncompiled=uncompiled,
        blocked=outcome.cap_message(recipe) or ("" if reports.tests else _missing_program(red)),
        output=shorten(output.replace(f"\n{PART_ENDED}\n", "")),
        seconds=outcome.seconds,
    )


def _failures(reports: Reports) -> int:
    return sum(result.status is Status.FAILED for result in reports.tests.values())


def _parts(commands: list[str], statuses: list[str], output: str) -> list[Part]:
    outputs = output.split(f"\n{PART_ENDED}\n")
    if len(outputs) < len(statuses):
        outputs = [output] * len(statuses)
    return [
        Part(command=command, ok=status == "0", output="" if status == "0" else shorten(printed))
        for command, status, printed in zip(commands, statuses, outputs, strict=False)
    ]


def _missing_program(red: list[Part]) -> str:
    for part in red:
        if found := _NO_PROGRAM.search("\n".join(part.output.strip().splitlines()[-3:])):
            return (
                f"The gate can't start: {start_of(found[0], 200)}. Install what it needs with "
                "`!set setup COMMAND`, or name another with `!set gate COMMAND`."
            )
    return ""
