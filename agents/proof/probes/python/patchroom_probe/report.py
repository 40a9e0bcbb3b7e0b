"""One runner's report: a JSON object a line, written as it happens, so that a crash leaves the rest."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from types import FunctionType

from . import PROBES, TREE

INSIDE = "PATCHROOM_INSIDE"
LONGEST_MESSAGE = 6000
_JUDGES = ("unittest", "doctest", "pytest", "_pytest", "pluggy", "builtins", "patchroom_probe")
_encode = json.JSONEncoder().encode
_write = os.write


def relative(path: object) -> str:
    return os.path.relpath(str(path), TREE)


def is_the_projects(path: str) -> bool:
    return path.startswith(TREE + os.sep) and "site-packages" not in path


class Report:
    # Tests may clear the environment, so the mark is kept in the process too.
    _open = False

    @classmethod
    def is_nested(cls) -> bool:
        """A runner that a test starts reports to that test, not to the gate."""
        return cls._open or INSIDE in os.environ

    def __init__(self, runner: str) -> None:
        Report._open = True
        os.environ[INSIDE] = "1"
        self._file, _ = tempfile.mkstemp(prefix="events.", dir=Path(PROBES, "reports"))
        skipped = json.loads(Path(PROBES, "skipped.json").read_bytes())
        self.skipped_files = set(skipped["files"])
        self.skipped_tests = set(skipped["tests"])
        self.failures = 0
        self.event("start", runner=runner)

    @property
    def is_partial(self) -> bool:
        return bool(self.skipped_files or self.skipped_tests)

    def event(self, event: str, **facts: object) -> None:
        _write(self._file, (_encode({"event": event, **facts}) + "\n").encode())

    def result(self, test: str, status: str, error: str = "", trace: str = "", part: str = "") -> None:
        self.failures += status == "failed"
        if len(trace) > LONGEST_MESSAGE:
            # The word that the cut splits could be a secret, whose rest no redactor would know.
            trace = re.sub(r"^\S{0,500}", "", trace[-LONGEST_MESSAGE:])
        self.event("test", id=test, status=status, error=error[:LONGEST_MESSAGE], trace=trace, part=part)

    def meddling(self, function: object, what: str) -> None:
        code = getattr(function, "__code__", None)
        if code and is_the_projects(code.co_filename):
            self.event("meddling", id=relative(code.co_filename), line=code.co_firstlineno, error=what)

    def close(self, whole: bool) -> None:
        for name, function in _functions_of_the_judges():
            self.meddling(function, f"replaces {name}")
        if whole:
            self.event("end")
        os.close(self._file)
        os.environ.pop(INSIDE, None)
        Report._open = False


def _functions_of_the_judges() -> Iterator[tuple[str, object]]:
    for module_name, module in list(sys.modules.items()):
        if module_name.partition(".")[0] in _JUDGES:
            for name, value in list(getattr(module, "__dict__", {}).items()):
                if type(value) is FunctionType:
                    yield f"{module_name}.{name}", value
                elif issubclass(type(value), type) and value.__module__ == module_name != "builtins":
                    for member, inner in list(vars(value).items()):
                        inner = inner.__func__ if type(inner) in (staticmethod, classmethod) else inner
                        if type(inner) is FunctionType:
                            yield f"{module_name}.{name}.{member}", inner
