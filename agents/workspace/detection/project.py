"""What a detector reads, and what it answers."""

import json
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Project:
    paths: frozenset[str]
    texts: Mapping[str, str]
    """The build files, and a sample of the tests."""
    gate: str
    setup: str
    """As a person gave them; else empty."""
    submodules: tuple[str, ...] = ()

    def first(self, *paths: str) -> str:
        return next((path for path in paths if path in self.paths), "")

    def matching(self, pattern: str) -> list[str]:
        """Nearest the top first."""
        return sorted(filter(re.compile(pattern).fullmatch, self.paths), key=lambda p: (p.count("/"), p))

    def text(self, path: str) -> str:
        return self.texts.get(path, "")

    def data(self, path: str) -> dict[str, Any]:
        """Empty for a broken file: the project's own tools will say what is wrong with it."""
        with suppress(ValueError, RecursionError):
            return table((json.loads if path.endswith(".json") else tomllib.loads)(self.text(path)))
        return {}

    def calls(self, program: str) -> bool:
        """Whether a command that a person gave uses this program."""
        return bool(re.search(rf"(?<![\w.-])({program})(?![\w.-])", f"{self.gate}\n{self.setup}"))


def table(value: object, *keys: str) -> dict[str, Any]:
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, dict) else {}


def strings(value: object) -> list[str]:
    """Every string in a value, however it is nested."""
    if isinstance(value, dict | list):
        return [
            text
            for inner in (value.values() if isinstance(value, dict) else value)
            for text in strings(inner)
        ]
    return [value] if isinstance(value, str) else []


@dataclass
class Plan:
    """One ecosystem's share of a recipe."""

    file: str
    programs: str
    """A pattern for the programs that show a command to be this ecosystem's."""
    sources: tuple[str, ...] = ()
    """How the names of its source files end."""
    gate: str = ""
    gate_file: str = ""
    setup: str = ""
    compile: str = ""
    autofixers: list[str] = field(default_factory=list)
    before_setup: list[str] = field(default_factory=list)
    after_setup: list[str] = field(default_factory=list)
    warm_up: list[str] = field(default_factory=list)
    build_caches: list[str] = field(default_factory=list)
    inputs: list[str] = field(default_factory=list)
    sources_are_inputs: bool = False
