"""The files that nobody fixes a fault in: vendored, generated, binary and huge ones."""

import re
from collections.abc import Sequence
from contextlib import suppress

from pathspec import GitIgnoreSpec

LARGEST_FILE = 1_500_000

_FOREIGN = re.compile(
    r"(?:^|/)(?:node_modules|bower_components|_?vendor(?:ed)?|third[_-]?party|c?extern|site-packages"
    r"|\.venv|\.tox|\.nox|\.yarn|\.hg|\.svn|__pycache__|\.(?:mypy|pytest|ruff)_cache|[^/]+\.(?:egg|dist)-info)/"
    r"|^dist/|-\d+\.\d+\.\d+\.js$"
)
_NAMES = frozenset({"package-lock.json", "npm-shrinkwrap.json", "pnpm-lock.yaml", "go.sum", "PKG-INFO"})
_ENDINGS = (
    *(
        ".min.js",
        ".min.css",
        ".js.map",
        ".css.map",
        ".lock",
        "_pb2.py",
        "_pb2_grpc.py",
        ".pb.go",
        ".pb.cc",
        ".pb.h",
    ),
    *(".po", ".mo", ".svg", ".png", ".jpg", ".jpeg", ".gif", ".ico", ".pdf", ".woff", ".woff2", ".ttf"),
    *(".zip", ".gz", ".jar", ".so", ".o", ".a", ".pyc", ".class"),
)
_GENERATED = re.compile(
    rb"^\W{1,8}(?:@generated\b|(?:code |this file (?:is|was) )?(?:auto-?|automatically )?generated\b"
    rb"(?:.{0,200}do not (?:edit|modify)| by cython))",
    re.IGNORECASE | re.MULTILINE,
)
_MARK = re.compile(
    r"(?P<pattern>[^#\s]\S*)\s(?:.*\s)?(?P<minus>-)?linguist-(?:vendored|generated)(?P<false>=false)?"
)
_MINIFIED_LINE = 1000


def _usually_wanted(path: str) -> bool:
    return not (path.endswith(_ENDINGS) or path.rpartition("/")[2] in _NAMES or _FOREIGN.search(path))


def wanted_content(data: bytes) -> bool:
    minified = len(data) > 5 * _MINIFIED_LINE and len(data) > _MINIFIED_LINE * (data.count(b"\n") + 1)
    return not (b"\0" in data[:8000] or minified or _GENERATED.search(data[:1000]))


def wanted_paths(paths: Sequence[str], gitattributes: bytes) -> list[bool]:
    """The project's own `linguist-vendored` and `linguist-generated` marks win, in both directions."""
    wanted = [_usually_wanted(path) for path in paths]
    for line in gitattributes.decode("utf-8-sig", errors="replace").splitlines():
        if mark := _MARK.match(line):
            with suppress(ValueError):
                pattern = GitIgnoreSpec.from_lines([mark["pattern"]])
                marked = set(pattern.match_files(paths))
                unset = bool(mark["minus"] or mark["false"])
                wanted = [unset if path in marked else was for path, was in zip(paths, wanted, strict=True)]
    return wanted
