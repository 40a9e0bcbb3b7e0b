"""Why a test failed, as far as that bears on what the failure shows."""

import re
from enum import Enum, auto

from agents.proof.observation import NEVER_STARTED, Result
from agents.proof.paths import is_test_path

_ASSERTION = re.compile(r"\W*(Assertion(Failed)?Error|assert\b|Failed: DID NOT|Error: (expect\(|Snapshot))")
_MISSING = re.compile(
    r"\b(Import|ModuleNotFound|Name|Syntax|Indentation|Reference|FileNotFound)Error\b"
    r"|AttributeError: (?!'NoneType')|fixture '.*' not found|not found in `markers`|ENOENT"
    r"|TypeError: .*((keyword|positional) argument|is not a (function|constructor)|not callable)"
    r"|Cannot find (module|package)|does not provide an export|Failed to (load|resolve)"
)
_NOT_COMPILED = re.compile(r"\[(build|setup) failed\]|error: could not compile")
_PYTHON_FRAME = re.compile(r'^(?:E? *File ")?([\w.-][^\s":]*\.py)(?:", line |:)\d', re.M)
_NODE_FRAME = re.compile(r"(?:^|\(|at )([\w.-][^\s():]*\.[cm]?[jt]sx?):\d", re.M)


class Cause(Enum):
    ASSERTION = auto()
    ERROR = auto()
    MISSING = auto()
    """The test never got to the behaviour: it doesn't load, or names something that isn't there."""


def cause_of(result: Result) -> Cause:
    if _ASSERTION.match(result.error):
        return Cause.ASSERTION
    if result.error == NEVER_STARTED or _NOT_COMPILED.search(result.trace):
        return Cause.MISSING
    return Cause.MISSING if _MISSING.search(result.error) and not _raised_in_source(result) else Cause.ERROR


def complaint(result: Result) -> str:
    """The text that names what is missing."""
    is_a_compilers = result.error == NEVER_STARTED or _NOT_COMPILED.search(result.trace)
    return result.trace if is_a_compilers else result.error


def _raised_in_source(result: Result) -> bool:
    """Python prints the innermost frame last, and Node first."""
    frames = _PYTHON_FRAME.findall(result.trace)[::-1] or _NODE_FRAME.findall(result.trace)
    own = [path for path in frames if not re.search(r"^\.\./|node_modules/|site-packages/", path)]
    return bool(own) and not is_test_path(own[0])
