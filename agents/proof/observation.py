"""What one run of the gate showed."""

import re
from collections.abc import Iterator
from enum import StrEnum
from typing import Literal

from config.redaction import end_of, start_of
from config.value import Value

LONGEST_OUTPUT = 20_000
NEVER_STARTED = "The gate stopped before its tests."
PART = "$ "
"""Starts the id of a part of the gate, which can then be handled like a test."""


class Status(StrEnum):
    """From worst to best."""

    FAILED = "failed"
    SKIPPED = "skipped"
    PASSED = "passed"


class Result(Value):
    status: Status
    error: str = ""
    trace: str = ""
    failed_parts: tuple[str, ...] = ()
    """The subtests that failed, where a runner counts them all as one test."""


class Part(Value):
    """One of the commands that the gate joins with `&&`. Failed tests don't make it fail."""

    command: str
    ok: bool
    output: str

    @property
    def id(self) -> str:
        return PART + self.command

    @property
    def result(self) -> Result:
        return Result(status=Status.PASSED if self.ok else Status.FAILED, trace=self.output)


class Meddling(Value):
    """Code of the project's that was found inside the test runner."""

    path: str
    line: int
    what: str


class Observation(Value):
    tests: dict[str, Result] = {}
    """By id: the file or package, then `::` before each name. An id with no name is a whole file."""
    parts: tuple[Part, ...] = ()
    runners: tuple[str, ...] = ()
    unfinished: tuple[str, ...] = ()
    """The runners that stopped before they had reported every test."""
    meddling: tuple[Meddling, ...] = ()
    rewritten: tuple[str, ...] = ()
    """The test files that the run wrote to."""
    uncompiled: bool = False
    """`compile` failed, which counts against the gate's first command."""
    blocked: str = ""
    output: str = ""
    seconds: float = 0.0

    def having(self, status: Status) -> list[str]:
        return [test for test, result in self.tests.items() if result.status is status]

    @property
    def red_parts(self) -> list[Part]:
        return [part for part in self.parts if not part.ok]

    @property
    def green(self) -> bool:
        return not (self.blocked or self.red)

    @property
    def state(self) -> Literal["green", "red", "blocked"]:
        return "blocked" if self.blocked else "green" if self.green else "red"

    def result(self, test: str) -> Result | None:
        """A test that never started, because its file or class failed or was skipped, shares that result."""
        if test in self.tests:
            return self.tests[test]
        if test.startswith(PART):
            return next((part.result for part in self.parts if part.id == test), None)
        above = (self.tests.get(container) for container in containers(test))
        return next((result for result in above if result and result.status is not Status.PASSED), None)

    def status(self, test: str) -> Status | None:
        result = self.result(test)
        return result.status if result else None

    def outcome(self, test: str) -> Result | None:
        """As `result`, but a test also fails if the gate stopped before it came to any test."""
        if result := self.result(test):
            return result
        if self.blocked or (self.red_parts and not self.tests):
            return Result(status=Status.FAILED, error=NEVER_STARTED, trace=self.output)
        return None

    def failure(self, tests: list[str]) -> str:
        """What a fixer needs to read about these failures."""
        results = {test: result for test in tests[:20] if (result := self.result(test))}
        share = LONGEST_OUTPUT // max(len(results), 1) - 2
        return "\n\n".join(
            shorten(f"FAILED {test}\n{result.trace or result.error}".strip(), share)
            for test, result in results.items()
        )

    @property
    def red(self) -> list[str]:
        return [*(part.id for part in self.red_parts), *self.having(Status.FAILED)]


def containers(test: str) -> Iterator[str]:
    """From the innermost to the file, and then its folders, which is how a conftest or a package fails."""
    while "::" in test:
        test = test.rpartition("::")[0]
        yield test
    while "/" in test:
        test = test.rpartition("/")[0]
        yield test
    yield "."


def file_of(test: str) -> str:
    return test.partition("::")[0]


def family_of(test: str) -> str:
    """The id without its parameters."""
    file, separator, names = test.partition("::")
    return file + separator + re.sub(r"\[.*\]$", "", names, flags=re.S)


def shorten(text: str, limit: int = LONGEST_OUTPUT) -> str:
    if len(text) <= limit:
        return text
    start = limit // 4
    return f"{start_of(text, start)}\n…\n{end_of(text, limit - start - 3)}"
