"""For folders whose modules each register what they declare."""

import importlib
import pkgutil


def import_folder(package: str) -> None:
    for module in pkgutil.iter_modules(importlib.import_module(package).__path__):
        importlib.import_module(f"{package}.{module.name}")
