"""What a file is to the verifier, going by its path."""

import re
from pathlib import PurePosixPath

_TEST_FOLDERS = frozenset(
    {"test", "tests", "__tests__", "__mocks__", "__snapshots__", "__fixtures__", "testdata", "spec", "e2e"}
)
_TEST_NAME = re.compile(
    r"(test_.*|.*_tests?|tests?|conftest)\.(py|go|rs|rb|sh|exs?|c|cc|cpp)"
    r"|(.*[._-](test|spec)(-d)?|test|test-.*)\.[cm]?[jt]sx?"
    r"|.*\.(snap|bats)"
    r"|.*(Test|Tests|Spec)\.(java|kt|cs|php|scala|swift)"
)
_PROSE = frozenset({".md", ".rst", ".adoc", ".markdown"})
_PROSE_NAME = re.compile(r"(README|CHANGE(LOG|S)|HISTORY|NEWS|LICEN[CS]E|AUTHORS|NOTICE)(\.txt)?", re.I)


def is_test_path(path: str) -> bool:
    """Tests, and the fixtures, mocks and snapshots that belong to them."""
    *folders, name = path.split("/")
    return not _TEST_FOLDERS.isdisjoint(map(str.lower, folders)) or is_test_name(name)


def is_test_name(path: str) -> bool:
    """A file that a runner picks up by its name alone."""
    return bool(_TEST_NAME.fullmatch(path.rpartition("/")[2]))


def is_prose(path: str) -> bool:
    file = PurePosixPath(path)
    return file.suffix.lower() in _PROSE or bool(_PROSE_NAME.fullmatch(file.name))
