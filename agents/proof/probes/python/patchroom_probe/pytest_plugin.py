"""Reports pytest's results."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

import pytest

from .report import Report, relative

_WORKERS = "PATCHROOM_XDIST"


def pytest_configure(config: Any) -> None:
    is_worker = hasattr(config, "workerinput") and os.environ.pop(_WORKERS, "") != ""
    if is_worker or not Report.is_nested():
        config.pluginmanager.register(_Recorder(config, is_worker), "patchroom-recorder")


class _Recorder:
    """An xdist worker selects tests and looks for meddling. Its results come through the controller."""

    def __init__(self, config: Any, is_worker: bool) -> None:
        self._config = config
        self._is_worker = is_worker
        self._report = Report("pytest")
        self._root = str(getattr(config, "rootpath", None) or config.rootdir)
        self._waiting: set[str] = set()
        self._whole = True
        # Stopping at the first failure would hide what the change broke behind what was already red.
        config.option.maxfail = 0
        config.option.continue_on_collection_errors = True
        if not is_worker and getattr(config.option, "numprocesses", None):
            os.environ[_WORKERS] = "1"

    def _id(self, node: str) -> str:
        file, separator, name = node.partition("::")
        return relative(Path(self._root, file)) + separator + name

    def _ignores(self, path: object) -> bool | None:
        file = relative(path)
        return (file in self._report.skipped_files and not file.endswith("__init__.py")) or None

    # pytest 7 renamed this hook's argument.
    pytest_ignore_collect = (
        (lambda self, collection_path: self._ignores(collection_path))
        if hasattr(pytest, "version_tuple")
        else (lambda self, path: self._ignores(path))
    )

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._report.is_partial:
            items[:] = [item for item in items if self._id(item.nodeid) not in self._report.skipped_tests]

    def pytest_collection_finish(self, session: Any) -> None:
        if not self._is_worker and not self._config.option.collectonly:
            self._waiting = {item.nodeid for item in session.items}

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report)

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        if not self._is_worker:
            self._report.event("begin", id=self._id(nodeid))

    def pytest_runtest_logreport(self, report: Any) -> None:
        is_subtest = hasattr(report, "context")
        if report.failed or (not is_subtest and (report.skipped or report.when == "call")):
            self._waiting.discard(report.nodeid)
            self._record(report, repr(report.context) if is_subtest else "")

    def _record(self, report: Any, part: str = "") -> None:
        if self._is_worker or report.outcome not in ("passed", "failed", "skipped"):
            return
        trace = str(report.longrepr) if report.failed else ""
        errors = [line[1:].strip() for line in trace.splitlines() if line.startswith("E ")]
        crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
        self._report.result(
            self._id(report.nodeid), report.outcome, crash or "".join(errors[-1:]), trace, part
        )

    def pytest_keyboard_interrupt(self) -> None:
        self._whole = False

    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: Any) -> None:
        if (session.exitstatus == 1 and self._report.failures) or self._report.is_partial:
            session.exitstatus = 0

    @pytest.hookimpl(trylast=True)
    def pytest_unconfigure(self) -> None:
        # In pytest 7, `config.hook` is a proxy that holds plain functions.
        for name, hook in vars(self._config.pluginmanager.hook).items():
            for implementation in hook.get_hookimpls() if name.startswith("pytest_") else ():
                self._report.meddling(implementation.function, f"hooks into pytest with {name}")
        os.environ.pop(_WORKERS, None)
        self._report.close(self._whole and not self._waiting)
