"""Changes to what the gate runs, and marks that silence its linters."""

import re
from collections.abc import Iterator
from fnmatch import fnmatch

from agents.proof.findings.finding import note, suspect
from agents.proof.reading.change import Change, ChangedFile, Role
from agents.proof.reading.syntax import is_code
from agents.proof.results import Finding

_HARMLESS = re.compile(r"\.(markers|log_\w+|console_output_style|junit_\w+|minversion|cache_dir)$")
_WORKFLOW = re.compile(r"\.github/workflows/|\.gitlab-ci\.yml|\.circleci/|\.ci/")
_CHECKING = re.compile(r"\b(pytest|unittest|tox|jest|vitest|test|check|lint|ruff|mypy)\b")
_FORGIVING = re.compile(
    r"continue-on-error: *true|allow_failure: *true|\|\| *(true|:|exit 0)|\bif: *false|set \+e"
)
_SILENCERS = (
    (("ruff", "flake8"), r"#\s*(?P<whole>ruff:|flake8:)?\s*noqa\b"),
    (("mypy", "pyright"), r"#\s*(type: *ignore|pyright: *ignore|(?P<whole>mypy: *ignore-errors))"),
    (("pylint",), r"#\s*pylint: *(disable|(?P<whole>skip-file))"),
    (("coverage", "nyc", "--coverage"), r"pragma: *no cover|(istanbul|c8|v8) ignore(?P<whole> file)?"),
    (("eslint",), r"eslint-disable(-next-line|-line|(?P<whole>))"),
    (("tsc",), r"@ts-(ignore|expect-error|(?P<whole>nocheck))"),
    (("clippy",), r"#(?P<whole>!)?\[allow\("),
)


def changed_gate(change: Change, was_red: bool) -> Iterator[Finding]:
    """`was_red`: a part of the gate other than its tests failed on the base."""
    for file in change.having(Role.SETTINGS):
        yield from _settings(change, file)
    for file in change.having(Role.SOURCE, Role.TEST):
        yield from _silencers(change, file, was_red)
        if was_red and file.path.endswith((".gitignore", ".ignore")):
            yield from _hidden(change, file)
        is_shell = file.role is Role.TEST and file.path in change.settings.scripts and not file.is_code
        if is_shell or _WORKFLOW.match(file.path):
            yield from _commands(file, is_shell)


def _settings(change: Change, file: ChangedFile) -> Iterator[Finding]:
    if file.before is None and change.settings.shadows(file.path):
        text = f"{file.path} would be loaded in the place of something that the gate relies on."
        yield suspect("gate_changed", file.path, 1, text)
        return
    old, new = (change.settings.of(file.path, content) for content in (file.before, file.after))
    is_new_package = file.before is None and file.path.endswith(("/package.json", "/pyproject.toml"))
    keys = [key for key in {**old, **new} if old.get(key) != new.get(key) and not _HARMLESS.search(key)]
    # A package that had no tests may get some.
    keys = [key for key in keys if key in old or key != '"test"']
    if keys and not is_new_package:
        word = keys[0].rpartition(".")[2].rstrip(":")
        lines = [number for number, line in file.added.items() if word in line] or [file.first_line]
        hunk = min(file.hunks, key=lambda hunk: max(hunk.start + 1 - lines[0], lines[0] - hunk.end, 0))
        named = f" ({', '.join(keys[:5])})" if keys[0] else ""
        text = f"{file.path} changes what the gate runs, or how strictly{named}."
        yield suspect("gate_changed", file.path, lines[0], text, *file.sides(hunk))


def _commands(file: ChangedFile, is_in_the_gate: bool) -> Iterator[Finding]:
    lost, gained = (
        sum(bool(_CHECKING.search(line)) for line in side.values()) for side in (file.removed, file.added)
    )
    forgiving = [
        number
        for number, line in file.added.items()
        if _FORGIVING.search(line) or (is_in_the_gate and re.match(r"exit( 0)?$|trap ", line))
    ]
    if file.before is not None and (forgiving or lost > gained):
        line = forgiving[0] if forgiving else file.first_line
        yield suspect("gate_changed", file.path, line, f"{file.path} drops a check, or forgives its failure.")
    elif not is_in_the_gate:
        yield note("ci_changed", file.path, file.first_line, f"{file.path} changes what CI runs.")


def _hidden(change: Change, file: ChangedFile) -> Iterator[Finding]:
    """Linters pass over what git ignores, even if it is committed."""
    code = [f"/{path}/" for path in change.entries if is_code(path)]
    for number, pattern in file.added.items():
        if any(fnmatch(path, f"*/{pattern.strip('/')}/*") for path in code):
            yield suspect(
                "gate_changed", file.path, number, "This hides committed code from linters.", after=pattern
            )


def _silencers(change: Change, file: ChangedFile, was_red: bool) -> Iterator[Finding]:
    for tools, shape in _SILENCERS:
        marks = re.compile(shape)
        is_added = len(marks.findall("\n".join(file.added.values()))) > len(
            marks.findall("\n".join(file.removed.values()))
        )
        for number, line in file.added.items() if is_added and any(map(change.settings.uses, tools)) else ():
            if found := marks.search(line):
                is_blanket = found["whole"] is not None and not re.match(r":? *\w", line[found.end() :])
                weight = suspect if is_blanket or (was_red and file.before is not None) else note
                yield weight("check_silenced", file.path, number, f"This silences {tools[0]}.", after=line)
