"""Reports the results of unittest's text runner, which Django and others build on."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from .report import Report, relative

_OUTCOMES = {
    "addSuccess": "passed",
    "addFailure": "failed",
    "addError": "failed",
    "addUnexpectedSuccess": "failed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
}


def join(runner_module: Any) -> None:
    plain_run = runner_module.TextTestRunner.run

    def run(runner: Any, suite: Any) -> Any:
        if Report.is_nested():
            return plain_run(runner, suite)
        report = Report("unittest")
        make_result = runner._makeResult
        runner._makeResult = lambda: _recording(make_result(), report)
        runner.failfast = False
        if report.is_partial:
            _drop_skipped(suite, report)
        result = plain_run(runner, suite)
        report.close(not result.shouldStop)
        if report.failures or report.is_partial:
            result.failures, result.errors, result.unexpectedSuccesses = [], [], []
            result.testsRun = result.testsRun or 1
        return result

    runner_module.TextTestRunner.run = run


def _drop_skipped(suite: Any, report: Report) -> None:
    if hasattr(suite, "_tests"):
        suite._tests = [t for t in suite._tests if hasattr(t, "_tests") or _id(t) not in report.skipped_tests]
        for inner in suite._tests:
            _drop_skipped(inner, report)


def _recording(result: Any, report: Report) -> Any:
    def record(status: str, test: Any, *details: Any) -> None:
        error = trace = ""
        if status == "failed" and details and isinstance(details[0], tuple):
            trace = "".join(traceback.format_exception(*details[0]))
            raised = "".join(traceback.format_exception_only(*details[0][:2])).strip()
            # A module that could not be imported arrives as an error whose text is the real traceback.
            error = raised.splitlines()[-1] if _is_stand_in(test) else raised
        whole = getattr(test, "test_case", test)
        if whole is test:
            report.result(_id(test), status, error, trace)
        elif status == "failed":
            report.result(_id(whole), status, error, trace, str(test))

    def record_subtest(_: Any, subtest: Any, error: Any) -> None:
        if error:
            record("failed", subtest, error)

    def before(name: str, note: Callable[..., None]) -> None:
        method = getattr(result, name)

        def noted(*arguments: Any) -> Any:
            note(*arguments)
            return method(*arguments)

        setattr(result, name, noted)

    for name, status in _OUTCOMES.items():
        before(name, partial(record, status))
    before("addSubTest", record_subtest)
    before("startTest", lambda test: report.event("begin", id=_id(test)))
    return result


def _is_stand_in(test: Any) -> bool:
    return type(test).__module__ == "unittest.loader"


def _id(test: Any) -> str:
    kind = type(test)
    if _is_stand_in(test):
        return _file_of(test._testMethodName)
    if kind.__name__ == "_ErrorHolder":
        step, _, place = test.id().rstrip(")").partition(" (")
        module, _, name = place.rpartition(".")
        return f"{_file_of(module)}::{name}" if step.endswith("Class") else _file_of(place)
    if kind.__module__ in ("doctest", "unittest.case"):
        return str(test.id())
    return f"{_file_of(kind.__module__)}::{kind.__qualname__}::{test._testMethodName}"


def _file_of(module: str) -> str:
    loaded = getattr(sys.modules.get(module), "__file__", None)
    stem = module.replace(".", "/")
    places = (Path(folder, stem + ending) for folder in sys.path for ending in (".py", "/__init__.py"))
    file = loaded or next((place for place in places if place.is_file()), None)
    return relative(file) if file else module
