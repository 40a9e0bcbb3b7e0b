"""A change, file by file, with what each file is to the gate."""

import asyncio
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from enum import Enum, auto
from functools import cached_property
from typing import NamedTuple

from agents.proof.observation import Observation, file_of
from agents.proof.paths import is_prose, is_test_name, is_test_path
from agents.proof.reading import syntax
from agents.proof.reading.gate_settings import GateSettings, may_hold_commands
from agents.proof.reading.pieces import split_rust
from agents.workspace.changes import FileChange
from agents.workspace.repository import SUBMODULE, Entry, Repository
from config.problem import Problem

MOST_FILES = 5000
MOST_BYTES = 300 * 10**6
LARGEST_READ = 2 * 10**6
"""Larger files are run, but not read as code."""

MOST_SEARCHED = 20

_DATA = re.compile(r"(?<!package)(?<!requirements)\.(jsonl?|csv|tsv|txt|ya?ml|out|golden|expected)$")
_LOCK_FILE = re.compile(r"(.*\.lock|package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|go\.sum)")
_GENERATED_PATH = re.compile(
    r"(^|/)(dist|vendor|node_modules)/|\.min\.(js|css)$|\.map$|_pb2\.py$|\.pb\.go$|\.pyc$"
)
_GENERATED_MARK = re.compile(rb"@generated|DO NOT EDIT|[Aa]uto-?generated")


class Role(Enum):
    SOURCE = auto()
    TEST = auto()
    SETTINGS = auto()
    """A file whose settings for the gate differ."""
    PROSE = auto()
    """Documents, and whatever else no run depends on."""


class Hunk(NamedTuple):
    """Lines, counted from 0, as slices."""

    old_start: int
    old_end: int
    start: int
    end: int


@dataclass(frozen=True, eq=False)
class ChangedFile:
    path: str
    role: Role
    before: bytes | None
    after: bytes | None
    binary: bool = False
    inline: bool = False
    """One half of a Rust file that holds both source and tests."""

    @property
    def is_readable(self) -> bool:
        return not self.binary and max(len(self.before or b""), len(self.after or b"")) <= LARGEST_READ

    @property
    def is_code(self) -> bool:
        return self.is_readable and syntax.is_code(self.path)

    @property
    def is_lock_file(self) -> bool:
        return bool(_LOCK_FILE.fullmatch(self.path.rpartition("/")[2]))

    @property
    def is_generated(self) -> bool:
        return bool(_GENERATED_PATH.search(self.path) or _GENERATED_MARK.search((self.after or b"")[:500]))

    @cached_property
    def old_lines(self) -> list[bytes]:
        return _split(self.before)

    @cached_property
    def lines(self) -> list[bytes]:
        return _split(self.after)

    @cached_property
    def hunks(self) -> list[Hunk]:
        matcher = SequenceMatcher(None, self.old_lines, self.lines)
        return [Hunk(*span) for action, *span in matcher.get_opcodes() if action != "equal"]

    @cached_property
    def added(self) -> dict[int, str]:
        """By number, the lines that the file didn't have anywhere."""
        return _only_in(self.lines, self.old_lines) if self.is_readable else {}

    @cached_property
    def removed(self) -> dict[int, str]:
        return _only_in(self.old_lines, self.lines) if self.is_readable else {}

    @property
    def first_line(self) -> int:
        return next(iter(self.added or self.removed), 1)

    def sides(self, hunk: Hunk) -> tuple[str, str]:
        old, new = self.old_lines[hunk.old_start : hunk.old_end], self.lines[hunk.start : hunk.end]
        return b"".join(old).decode(errors="replace")[:600], b"".join(new).decode(errors="replace")[:600]

    def without(self, hunks: Iterable[Hunk]) -> bytes:
        lines = list(self.lines)
        for hunk in sorted(hunks, reverse=True):
            lines[hunk.start : hunk.end] = self.old_lines[hunk.old_start : hunk.old_end]
        return b"".join(lines)


def _split(content: bytes | None) -> list[bytes]:
    return re.findall(rb"[^\n]*\n|[^\n]+", content or b"")


def _only_in(lines: list[bytes], others: list[bytes]) -> dict[int, str]:
    known = {b"", *map(bytes.strip, others)}
    return {
        n: line.decode(errors="replace").strip()
        for n, line in enumerate(lines, 1)
        if line.strip() not in known
    }


@dataclass(frozen=True)
class Change:
    base: str
    head: str
    summary: list[FileChange]
    files: list[ChangedFile]
    settings: GateSettings
    entries: dict[str, Entry]
    """The head's files."""

    def having(self, *roles: Role) -> list[ChangedFile]:
        files = (file for file in self.files if file.role in roles)
        return [f for f in files if not f.inline or (f.before or b"").split() != (f.after or b"").split()]

    def with_contents(self, contents: Mapping[ChangedFile, bytes | None]) -> dict[str, bytes | None]:
        """What to write over the head so that these files, or halves of files, have these contents."""
        halves: defaultdict[str, list[bytes | None]] = defaultdict(list)
        paths = {file.path for file in contents}
        for file in self.files:
            if file.path in paths:
                halves[file.path].append(contents.get(file, file.after))
        return {
            path: None if parts[0] is None else b"".join(part or b"" for part in parts)
            for path, parts in halves.items()
        }


async def require_provable(repository: Repository, base: str, head: str) -> None:
    old, new = await asyncio.gather(repository.files(base), repository.files(head))
    changed = set(old) ^ set(new)
    if len({entry.path for entry in changed}) > MOST_FILES or sum(e.size for e in changed) > MOST_BYTES:
        raise Problem(
            f"The change is too large to prove: the limits are {MOST_FILES:,} files and "
            f"{MOST_BYTES // 10**6} MB. Split it."
        )


async def read_change(repository: Repository, base: str, head: str, gate: str, seen: Observation) -> Change:
    """`seen` is the base's run, which shows where the project keeps tests."""
    summary, old_files, new_files = await asyncio.gather(
        repository.changes(base, head), repository.files(base), repository.files(head)
    )
    old, new = ({e.path: e for e in files if e.mode != SUBMODULE} for files in (old_files, new_files))
    changed = [side[file.path] for file in summary for side in (old, new) if file.path in side]
    commands = [
        e for e in old.values() if (may_hold_commands(e.path) or e.mode == "100755") and e.size < 200_000
    ]
    blobs = await repository.read_blobs(entry.blob for entry in (*changed, *commands))

    data = [
        f.path
        for f in summary
        if f.status == "modified" and _DATA.search(f.path) and not is_test_path(f.path)
    ]
    test_data = {path for path in data[:MOST_SEARCHED] if await _only_tests_name(repository, base, path)}

    def build() -> Change:
        settings = GateSettings(gate, seen.runners, {entry.path: blobs[entry.blob] for entry in commands})
        reported = {file_of(test) for test in seen.tests if re.search(r"::(?i:test|should)[^.]*$", test)}
        files = []
        for file in summary:
            before, after = (
                blobs[side[file.path].blob] if file.path in side else None for side in (old, new)
            )
            # A submodule has no content to read or to put back.
            if before is not None or after is not None:
                files += classify(file.path, before, after, file.binary, settings, reported | test_data)
        return Change(base, head, summary, files, settings, new)

    return await asyncio.to_thread(build)


async def _only_tests_name(repository: Repository, commit: str, path: str) -> bool:
    """A file of expected results can lie anywhere."""
    found = await repository.run("grep", "-lIFz", "-e", path.rpartition("/")[2], commit, ok=(0, 1))
    namers = [line.partition(":")[2] for line in found.text.split("\0") if line]
    namers = [namer for namer in namers if not is_prose(namer)]
    return bool(namers) and all(map(is_test_path, namers))


def classify(
    path: str,
    before: bytes | None,
    after: bytes | None,
    binary: bool,
    settings: GateSettings,
    reported: set[str],
) -> list[ChangedFile]:
    """`reported` holds the files that are known to belong to the tests, whatever their names."""
    whole = ChangedFile(path, Role.SOURCE, before, after, binary)
    return _halves(replace(whole, role=_role(whole, settings, reported)))


def _role(file: ChangedFile, settings: GateSettings, reported: set[str]) -> Role:
    path = file.path
    if "__pycache__/" in path:
        return Role.PROSE
    is_test_script = path in settings.scripts and syntax.is_code(path) and b"assert" in (file.before or b"")
    if is_test_name(path) or is_test_script or (path in reported and not path.endswith(".rs")):
        return Role.TEST
    if file.before is None and settings.shadows(path):
        return Role.SETTINGS
    if file.is_readable and settings.of(path, file.before) != settings.of(path, file.after):
        return Role.SETTINGS
    if is_test_path(path) or re.fullmatch(r"(.*/)?((jest|vitest|test)[.-]setup|setupTests)\.\w+", path):
        return Role.TEST
    return Role.PROSE if is_prose(path) else Role.SOURCE


def _halves(file: ChangedFile) -> list[ChangedFile]:
    if file.role is not Role.SOURCE or not file.path.endswith(".rs") or not file.is_code:
        return [file]
    (old_source, old_tests), (source, tests) = (
        (None, None) if content is None else split_rust(content) for content in (file.before, file.after)
    )
    return [
        ChangedFile(file.path, Role.SOURCE, old_source, source, inline=True),
        ChangedFile(file.path, Role.TEST, old_tests, tests, inline=True),
    ]
