"""Temporal's library is an extra."""

import shlex
import sys
from importlib.util import find_spec

from config.problem import Problem


def require_temporal() -> None:
    if not find_spec("temporalio"):
        line = shlex.join([sys.executable, "-m", "pip", "install", ".[temporal]"])
        raise Problem(f"Workers need Patchroom's `temporal` extra. In Patchroom's checkout, run: {line}")
