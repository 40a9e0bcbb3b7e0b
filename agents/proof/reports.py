"""Reads each runner's report into results per test. The gate wrote them, so any of them may be malformed."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import suppress
from posixpath import normpath, relpath
from typing import Any
from xml.etree import ElementTree

from agents.proof.observation import Meddling, Result, Status, shorten
from config.redaction import start_of

LONGEST_TRACE = 6000
MOST_TRACES = 1000

_PASSED = Result(status=Status.PASSED)
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_ERROR_LINE = re.compile(r"^\W*\b(\w*(?:Error|Exception)\b.*|error(?:\[\w+\])?: .*)", re.M)
_CARGO_BINARY = re.compile(r"\s*(?:Running (?:unittests )?(\S+) \(.*/(\w+)-\w+\)|Doc-tests (\S+))")
_CARGO_RESULT = re.compile(r"test (.+?)(?: - should panic)? \.\.\. (ok|FAILED|ignored)\b")
_STATUSES = {
    **dict.fromkeys(("passed", "pass", "ok"), Status.PASSED),
    **dict.fromkeys(("failed", "fail", "FAILED"), Status.FAILED),
}


def plain(text: str) -> str:
    return _COLOUR.sub("", text)


class Reports:
    def __init__(self, tree: str) -> None:
        self._tree = tree
        self._traces = 0
        self.tests: dict[str, Result] = {}
        self.runners: set[str] = set()
        self.unfinished: set[str] = set()
        self.interrupted: list[str] = []
        """The tests that were running when their runner stopped."""
        self.meddling: list[Meddling] = []

    def read(self, name: str, text: str) -> None:
        kind = name.partition(".")[0]
        try:
            match kind:
                case "events":
                    self._events(text)
                case "jest" | "vitest":
                    self._jest(kind, text)
                case "go":
                    self._go(text)
                case "cargo":
                    self._cargo(text)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            self.unfinished.add(kind)

    def add(self, test: str, word: str, trace: str = "", error: str = "", part: str = "") -> None:
        """A test that ran twice keeps its worse result."""
        status = _STATUSES.get(word, Status.SKIPPED)
        result = _PASSED if status is Status.PASSED else Result(status=status)
        if status is Status.FAILED:
            self._traces += 1
            trace = plain(trace).replace("file://", "").replace(self._tree + "/", "")
            line = _ERROR_LINE.search(trace)
            error = plain(error) or (line[1] if line else trace.strip())
            trace = shorten(trace, LONGEST_TRACE if self._traces <= MOST_TRACES else 200)
            result = Result(status=status, error=start_of(error, 500), trace=trace)
        test = test.encode(errors="replace").decode()
        earlier = self.tests.get(test)
        if earlier and (earlier.status is Status.FAILED or status is Status.SKIPPED):
            result = earlier
        self.tests[test] = result.but(failed_parts=(*result.failed_parts, part)) if part else result

    def _events(self, text: str) -> None:
        runner, running = "", {}
        for event in _json_lines(text):
            match event["event"]:
                case "start":
                    runner = event["runner"]
                    self.runners.add(runner)
                case "begin":
                    running[event["id"]] = True
                case "test":
                    running.pop(event["id"], None)
                    details = (event.get(key, "") for key in ("trace", "error", "part"))
                    self.add(event["id"], event["status"], *details)
                case "meddling":
                    self.meddling.append(Meddling(path=event["id"], line=event["line"], what=event["error"]))
                case "end":
                    runner = ""
        if runner:
            self.unfinished.add(runner)
            self.interrupted += running

    def _jest(self, runner: str, text: str) -> None:
        """Vitest writes Jest's format."""
        self.runners.add(runner)
        for suite in json.loads(text)["testResults"]:
            file = relpath(suite["name"], self._tree)
            seen: Counter[str] = Counter()
            for case in suite["assertionResults"]:
                test = "::".join([file, *filter(None, case["ancestorTitles"]), case["title"]])
                self.add(_numbered(test, seen), case["status"], "\n".join(case.get("failureMessages") or ()))
            statuses = {case["status"] for case in suite["assertionResults"]}
            if suite["status"] == "failed" and "failed" not in statuses:
                self.add(file, "failed", suite.get("message", ""))

    def _go(self, text: str) -> None:
        self.runners.add("go")
        printed: defaultdict[str, list[str]] = defaultdict(list)
        running: set[str] = set()
        with_failures: set[str] = set()
        for event in _json_lines(text):
            package = event.get("Package") or event.get("ImportPath", "").partition(" ")[0]
            test = "::".join(filter(None, [package, *event.get("Test", "").split("/")]))
            printed[test].append(event.get("Output", ""))
            action = event["Action"]
            if action == "run":
                running.add(test)
            elif action in ("pass", "fail", "skip") and test != package:
                running.discard(test)
                self.add(test, action, "".join(printed.pop(test)))
                with_failures |= {package} if action == "fail" else set()
            elif action == "fail":
                cut_short = [test for test in running if test.startswith(package + "::")]
                running.difference_update(cut_short)
                for failed in cut_short or ([] if package in with_failures else [package]):
                    self.add(failed, action, "".join(printed[failed] + printed[package]))
        if running:
            self.unfinished.add("go")

    def _cargo(self, text: str) -> None:
        """Stable Rust has no JSON report, but libtest's lines have a fixed form."""
        self.runners.add("cargo")
        folder, _, text = plain(text).partition("\n")
        folder = relpath(folder, self._tree)
        traces = dict(re.findall(r"^---- (.+) stdout ----\n((?:(?!---- |failures:).*\n)*)", text, re.M))
        seen: Counter[str] = Counter()
        binary, awaited = "", 0
        for line in text.splitlines():
            if found := _CARGO_BINARY.match(line):
                file, crate, documented = found.groups()
                binary = f"{documented}::doc" if documented else normpath(f"{folder}/{file}") + f"::{crate}"
            elif found := _CARGO_RESULT.match(line):
                test = _numbered(f"{binary}::" + re.sub(r" ?\(line \d+\)", "", found[1]), seen)
                self.add(test, found[2], traces.get(found[1], ""))
            awaited += bool(re.fullmatch(r"running \d+ tests?", line)) - line.startswith("test result: ")
        if "\nerror: could not compile" in text:
            self.add(".", "failed", text[text.find("error") :])
        if awaited:
            self.unfinished.add("cargo")

    def junit(self, written: bytes) -> None:
        """Any other XML is passed over, and so is a second report of tests that a probe has reported."""
        try:
            cases = list(ElementTree.fromstring(written).iter("testcase"))
        except (ElementTree.ParseError, ValueError, LookupError):
            return
        probed = "\n".join(self.tests) if self.runners - {"JUnit XML"} else ""
        names = [case.get("name", "").rpartition(" ")[2] for case in cases[:50]]
        if 2 * sum(bool(name) and name in probed for name in names) >= len(names):
            return
        self.runners.add("JUnit XML")
        seen: Counter[str] = Counter()
        for case in cases:
            test = _numbered(
                f"{case.get('classname') or case.get('file', 'tests')}::{case.get('name')}", seen
            )
            failures = [*case.findall("failure"), *case.findall("error")]
            trace = "\n".join(f"{failure.get('message', '')}\n{failure.text or ''}" for failure in failures)
            self.add(
                test, "failed" if failures else "skipped" if case.findall("skipped") else "passed", trace
            )


def _numbered(test: str, seen: Counter[str]) -> str:
    seen[test] += 1
    return test if seen[test] == 1 else f"{test}[{seen[test]}]"


def _json_lines(text: str) -> Iterator[Any]:
    """A run that was killed leaves half a line."""
    for line in text.split("\n"):
        with suppress(json.JSONDecodeError):
            if line.startswith("{"):
                yield json.loads(line)
