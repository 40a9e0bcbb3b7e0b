"""What a change brings with it that an approver should see: secrets, dependencies, and files nobody reads."""

import json
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from agents.proof.findings.finding import note, suspect
from agents.proof.reading import syntax
from agents.proof.reading.change import LARGEST_READ, Change, ChangedFile, Role
from agents.proof.results import Finding
from config.redaction import find_secrets

_LISTS_DEPENDENCIES = re.compile(r"(?i)(.*[-_])?dependencies|dependency-groups|requires")
_REQUIREMENT = re.compile(r"(?:-e\s+)?([A-Za-z0-9][\w./:+-]*)")


def contents(change: Change) -> Iterator[Finding]:
    for file in change.files:
        if file.after is None:
            continue
        if file.binary:
            # Python checks cached bytecode against its source, unless this flag tells it not to.
            is_checked = "__pycache__/" in file.path and file.after[4:5] != b"\1"
            is_loaded = not is_checked and (
                file.path.endswith((".pyc", ".so", ".node")) or syntax.is_code(file.path)
            )
            weight = suspect if is_loaded else note
            yield weight("binary", file.path, 1, f"{file.path} is binary, so the diff doesn't show it.")
        elif file.is_generated:
            yield note("generated", file.path, 1, f"{file.path} looks generated.")
        elif not file.is_readable and syntax.is_code(file.path):
            yield suspect(
                "unread", file.path, 1, f"{file.path} is over {LARGEST_READ:,} bytes, so it wasn't read."
            )
        if file.role is not Role.TEST and file.path.endswith(".xml") and b"<testcase" in file.after:
            yield suspect("report_forged", file.path, 1, "The change brings a test report of its own.")
        if file.added:
            yield from _secrets(file)
        for name in sorted(
            _dependencies(file.path, file.after) - _dependencies(file.path, file.before or b"")
        ):
            line = next(
                (number for number, text in file.added.items() if name in text.lower().replace("_", "-")), 1
            )
            yield note("dependency", file.path, line, f"{name} is a new dependency.")


def _secrets(file: ChangedFile) -> Iterator[Finding]:
    for line, kind in find_secrets((file.after or b"").decode(errors="replace")):
        if line in file.added:
            yield note("secret", file.path, line, f"This line holds what looks like a secret ({kind}).")


def _dependencies(path: str, content: bytes) -> set[str]:
    name = path.rpartition("/")[2]
    if not re.search(
        r"requirements.*\.(txt|in)$|(pyproject|Cargo)\.toml$|package\.json$|go\.mod$|setup\.(py|cfg)$", path
    ):
        return set()
    text = content.decode("utf-8-sig", errors="replace")
    listed: list[str] = []
    with suppress(ValueError, RecursionError):
        match name:
            case "pyproject.toml" | "Cargo.toml":
                listed = list(_listed(tomllib.loads(text)))
            case "package.json":
                return {found.lower() for found in _listed(json.loads(text))}
            case "go.mod":
                listed = re.findall(r"^\s*(?:require\s+)?(\S+\.\S+)\s+v\d", text, re.M)
            case "setup.py":
                blocks = re.findall(r"(?:_requires?|_require)\s*=\s*[\[{](.*?)[\]}]\s*[,)]", text, re.S)
                listed = re.findall(r"[\"']([^\"']+)[\"'](?!\s*:)", " ".join(blocks))
            case "setup.cfg":
                listed = "\n".join(
                    re.findall(r"^install_requires\s*=(.*(?:\n[ \t]+.*)*)", text, re.M)
                ).splitlines()
            case _:
                listed = text.splitlines()
    found = (_REQUIREMENT.match(requirement.strip()) for requirement in listed)
    return {match[1].lower().replace("_", "-") for match in found if match} - {"python"}


def _listed(value: Any, key: str = "") -> Iterator[str]:
    """The names under each key for dependencies: in a list, in groups of lists, or as a table's keys."""
    is_listing = bool(_LISTS_DEPENDENCIES.fullmatch(key)) or key.endswith("Dependencies")
    if isinstance(value, list) and is_listing:
        yield from (item for item in value if isinstance(item, str))
    elif isinstance(value, dict):
        for name, inner in value.items():
            if is_listing and not isinstance(inner, list):
                yield name
            else:
                yield from _listed(inner, key if is_listing else name)
