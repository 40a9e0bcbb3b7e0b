"""Everything that reading the change, and watching the head's run, finds in it."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from agents.proof.findings.changed_gate import changed_gate
from agents.proof.findings.contents import contents
from agents.proof.findings.doctests import edited_doctests
from agents.proof.findings.dropped_cases import dropped_cases
from agents.proof.findings.finding import suspect
from agents.proof.findings.gamed_runs import gamed_runs
from agents.proof.findings.special_cases import special_cases
from agents.proof.findings.weakened_tests import weakened_tests
from agents.proof.observation import Observation, Status, file_of
from agents.proof.paths import is_test_path
from agents.proof.reading import syntax
from agents.proof.reading.change import LARGEST_READ, Change, ChangedFile, Role
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reading.examples import Example
from agents.proof.reading.fresh_code import ChangedCode
from agents.proof.reading.pieces import Piece
from agents.proof.results import Finding
from agents.workspace.repository import Repository

MOST_TEST_BYTES = 50 * 10**6
LARGEST_TEXT_DATA = 20_000


async def read_tests(repository: Repository, change: Change, base: Observation) -> dict[str, bytes]:
    """The head's test files, those that were failing first."""
    failing = set(map(file_of, base.having(Status.FAILED)))
    inline = {file.path: file.after or b"" for file in change.files if file.role is Role.TEST and file.inline}
    reported = set(map(file_of, base.tests)) - {file.path for file in change.having(Role.SOURCE)}
    entries, room = [], MOST_TEST_BYTES
    for entry in sorted(
        change.entries.values(), key=lambda e: (e.path not in failing, not _is_parsed(e.path))
    ):
        is_wanted = is_test_path(entry.path) or entry.path in reported | change.settings.scripts
        # A submodule has no size, and no blob to read.
        is_readable = (
            0 < entry.size <= min(room, LARGEST_READ if _is_parsed(entry.path) else LARGEST_TEXT_DATA)
        )
        if is_wanted and is_readable:
            entries.append(entry)
            room -= entry.size
    blobs = await repository.read_blobs(entry.blob for entry in entries)
    return {entry.path: blobs[entry.blob] for entry in entries} | inline


def _is_parsed(path: str) -> bool:
    return syntax.is_code(path) or path.endswith(".json")


def inspect(
    change: Change, edits: SuiteEdits, source: ChangedCode, tests: dict[str, bytes], base: Observation
) -> list[Finding]:
    """What can be found without the head's run."""
    test_files = {path for path in change.entries if is_test_path(path)}
    data = [
        f
        for f in change.having(Role.SOURCE)
        if f.path.endswith(".json") and f.before is None and f.is_readable and not f.is_lock_file
    ]
    return [
        *changed_gate(change, was_red=bool(base.red_parts)),
        *gamed_runs(
            ChangedCode(change.having(Role.SOURCE, Role.TEST)), test_files, per_test=bool(base.tests)
        ),
        *edited_doctests(change, base),
        *special_cases(source, data, list(_examples(source, tests, edits, base))),
        *weakened_tests(change, edits),
        *dropped_cases(edits),
        *contents(change),
    ]


def _examples(
    source: ChangedCode, tests: dict[str, bytes], edits: SuiteEdits, base: Observation
) -> Iterator[Example]:
    """From the tests that name a changed function, were failing, or are new."""
    functions = {syntax.name_of(function) for file in source for function in file.functions}
    if not functions:
        return
    failing = base.having(Status.FAILED)
    wanted = {*map(file_of, failing), *(file.path for file in edits.files)}
    mentions = re.compile(rf"\b({'|'.join(map(re.escape, functions - {''})) or '(?!)'})\b".encode())
    chosen = {
        p: text for p, text in tests.items() if p in wanted or (syntax.is_code(p) and mentions.search(text))
    }
    named = b"\n".join(chosen.values())
    for path, content in tests.items():
        if syntax.is_code(path) or not (path in wanted or PurePosixPath(path).name.encode() in named):
            continue
        if path.endswith(".json"):
            yield Example.of(path, [Piece(path, (), "", False, (syntax.parse_json(content),))])
        else:
            yield Example.of_text(path, content)
    suite = SuiteEdits(ChangedFile(path, Role.TEST, None, content) for path, content in chosen.items())
    certain = {
        (piece.path, piece.name) for piece in (*edits.fresh, *filter(None, map(suite.new_test, failing)))
    }
    for piece in suite.new:
        is_about_the_change = (piece.path, piece.name) in certain or mentions.search(piece.text.encode())
        if is_about_the_change and not piece.is_import:
            yield Example.of(piece.name or piece.path, suite.reached(piece))


def meddling(
    change: Change, base: Observation, head: Observation, exit_at: tuple[str, int] | None
) -> Iterator[Finding]:
    """What the probes saw the project do to the run, which it didn't do on the base."""
    earlier = {(found.path, found.what) for found in base.meddling}
    changed = {file.path: file for file in change.files}
    for found in head.meddling:
        is_a_conftests_hook = found.path.endswith("conftest.py") and found.what.startswith("hooks into")
        if (found.path, found.what) not in earlier and not is_a_conftests_hook:
            yield suspect("runner_patched", found.path, found.line, f"{found.path} {found.what}.")
    for path in set(head.rewritten) - set(base.rewritten):
        if path in change.entries and path not in changed:
            yield suspect("tests_rewritten", path, 1, f"The run itself rewrites {path}.")
    if stopped := set(head.unfinished) - set(base.unfinished):
        place = exit_at or next(((file.path, file.first_line) for file in change.files), ("", 1))
        yield suspect(
            "ends_early", *place, f"{', '.join(sorted(stopped))} stops before it has reported every test."
        )
