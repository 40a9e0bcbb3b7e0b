"""A diff as numbered, highlighted rows, a page at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, lru_cache
from itertools import groupby
from typing import Literal, NamedTuple

from markupsafe import Markup, escape
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String

from bot.wording.text import text

# In characters, of which each row costs some more. That is about 400 lines of usual code.
_PAGE, _ROW = 24_000, 20
# A longer line goes on in further rows, so a page's size is bounded and nothing is left out.
_WIDEST = 400
# A regular expression holds the interpreter while it runs, so lexers get one short line at a time.
_LONGEST_HIGHLIGHTED = 200
_LANGUAGES = {
    suffix: language
    for language, suffixes in {
        "bash": "sh bash",
        "c": "c h",
        "cpp": "cc cpp cxx hpp",
        "csharp": "cs",
        "css": "css",
        "go": "go",
        "java": "java",
        "javascript": "js jsx cjs mjs",
        "json": "json",
        "kotlin": "kt",
        "python": "py pyi",
        "ruby": "rb",
        "rust": "rs",
        "sql": "sql",
        "toml": "toml",
        "typescript": "ts tsx mts",
        "yaml": "yaml yml",
    }.items()
    for suffix in suffixes.split()
}
_COLOURS = {Comment: "c", Keyword: "k", String: "s", Number: "n", Name.Function: "f", Name.Class: "f"}
_HUNK = re.compile(r"@@ -(\d{1,10})(?:,(\d{1,10}))? \+(\d{1,10})(?:,(\d{1,10}))? @@")
_NOISE = ("index ", "--- ", "+++ ")

Kind = Literal["add", "del", "same", "hunk", "note"]
_KINDS: dict[str, Kind] = {"+": "add", "-": "del", " ": "same"}


class Row(NamedTuple):
    path: str
    kind: Kind
    old: int | None
    new: int | None
    code: Markup


@dataclass
class DiffPage:
    number: int
    pages: int = 1
    files: list[tuple[str, list[Row]]] = field(default_factory=list)


def page_of(diff: str, number: int) -> DiffPage:
    page, wanted, filled = DiffPage(number), [], 0
    for path, kind, old, new, line in _rows(diff):
        page.pages = filled // _PAGE + 1
        filled += len(line) + _ROW
        if page.pages == number:
            wanted.append(Row(path, kind, old, new, _code(path, kind, line)))
    page.files = [(path, list(rows)) for path, rows in groupby(wanted, lambda row: row.path)]
    return page


def _rows(diff: str) -> Iterator[tuple[str, Kind, int | None, int | None, str]]:
    """No line of a file can pass for a header, since a hunk states its length."""
    path, old, new, old_end, new_end = "", 0, 0, 0, 0
    for line in diff.removesuffix("\n").split("\n") if diff else ():
        kind: Kind = "note"
        before = after = None
        if (old < old_end or new < new_end) and line[:1] in _KINDS:
            kind, line = _KINDS[line[0]], line[1:].removesuffix("\r")
            if kind != "add":
                before, old = old, old + 1
            if kind != "del":
                after, new = new, new + 1
        elif line.startswith("diff --git "):
            path = _path(line.removeprefix("diff --git "))
            continue
        elif line.startswith("+++ b/"):
            # The diff of someone else's pull request has no other header.
            path = line.removeprefix("+++ b/").removesuffix("\t")[:_WIDEST]
            continue
        elif hunk := _HUNK.match(line):
            kind, old, new = "hunk", int(hunk[1]), int(hunk[3])
            old_end, new_end = old + int(hunk[2] or 1), new + int(hunk[4] or 1)
        elif line.startswith(_NOISE):
            continue
        yield path, kind, before, after, line[:_WIDEST]
        for start in range(_WIDEST, len(line), _WIDEST):
            yield path, kind, None, None, line[start : start + _WIDEST]


def _path(both: str) -> str:
    """From `a/PATH b/PATH`. A renamed file keeps both names."""
    middle = len(both) // 2
    old, new = both[:middle].strip('"')[2:], both[middle + 1 :].strip('"')[2:]
    return (new if old == new else both)[:_WIDEST]


def _code(path: str, kind: Kind, line: str) -> Markup:
    shown, language = text(line).plain, _LANGUAGES.get(path.rpartition(".")[2].lower())
    if language and kind in _KINDS.values() and len(shown) <= _LONGEST_HIGHLIGHTED:
        return _highlighted(language, shown)
    return escape(shown)


@cache
def _lexer(language: str) -> Lexer:
    return get_lexer_by_name(language, stripnl=False)


@lru_cache(maxsize=2000)
def _highlighted(language: str, line: str) -> Markup:
    tokens = [(token, value.replace("\n", "")) for token, value in _lexer(language).get_tokens(line)]
    # A lexer drops what it takes for no text, such as a byte order mark.
    if "".join(value for _, value in tokens) != line:
        return escape(line)
    parts = []
    for colour, run in groupby(tokens, lambda each: _colour(each[0])):
        words = escape("".join(value for _, value in run))
        parts.append(f'<span class="{colour}">{words}</span>' if colour else words)
    return Markup("".join(parts))


@cache
def _colour(token: tuple[str, ...]) -> str:
    return next((colour for family, colour in _COLOURS.items() if token[: len(family)] == family), "")
