"""Loaded by every Python that the gate starts. It waits until a test runner is imported, and joins it."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType


def _join(module: ModuleType) -> None:
    if module.__name__ == "unittest.runner":
        import_module("patchroom_probe.unittest_runner").join(module)
    else:
        # PYTEST_PLUGINS would reach child processes too, and break those that can't import the plugin.
        vars(module)["default_plugins"] += ("patchroom_probe.pytest_plugin",)


class _RunnerFinder:
    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: object = None
    ) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name in ("unittest.runner", "_pytest.config") else None
        if spec and spec.loader:
            execute = spec.loader.exec_module

            def execute_and_join(module: ModuleType) -> None:
                execute(module)
                _join(module)

            vars(spec.loader)["exec_module"] = execute_and_join
        return spec


def _run_the_shadowed_sitecustomize() -> None:
    others = [folder for folder in sys.path if not __file__.startswith(folder + os.sep)]
    spec = PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        module = import_module("importlib.util").module_from_spec(spec)
        spec.loader.exec_module(module)


if "PATCHROOM_PROBES" in os.environ:
    # Imported now, since a runner may take this folder off sys.path.
    import_module("patchroom_probe")
    sys.meta_path.insert(0, _RunnerFinder())
_run_the_shadowed_sitecustomize()
