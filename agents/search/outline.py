"""Cuts a file into passages: one for each definition, and one for what is left."""

import re
import time
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser, Query, QueryCursor

from agents.search.grammars import GRAMMARS, Grammar
from agents.search.paths import imported_modules, suffix

# A file counts as this many bytes more than it has, and gets at most one definition for every 20. That keeps
# the passages of a segment within the bits that number them.
FILE_OVERHEAD = 200
_WINDOW_LINES = 30
_MOST_WINDOWS = 1000
_DEEPEST = 40
_PARSE_SECONDS = 2
# A function this long is a wrapper around a module, so the functions in it count by themselves.
_WRAPPER_LINES = 300
_PREAMBLE = re.compile(rb"[ \t]*(#|//|/?\*|@)")

_Match = dict[str, list[Node]]


@dataclass
class Passage:
    line: int
    last_line: int
    name: str = ""  # `Owner.name` for a member; empty outside any definition
    is_function: bool = False
    text: list[bytes] = field(default_factory=list)
    comments: list[bytes] = field(default_factory=list)
    imports: list[str] = field(default_factory=list)


def outline(path: str, data: bytes) -> list[Passage]:
    """Every byte of the file is in exactly one passage, and there is always a first one."""
    grammar = GRAMMARS.get(suffix(path))
    if grammar is None:
        return list(_windows(data))
    matches = _matches(grammar, data)
    passages, starts, owners = _divide(data, matches)
    for owner, start, end in zip(owners, starts, [*starts[1:], len(data)], strict=True):
        owner.text.append(data[start:end])
    for match in matches:
        for node in match.get("comment", ()):
            owners[bisect_right(starts, node.start_byte) - 1].comments.append(
                data[node.start_byte : node.end_byte]
            )
        for node in match.get("import", ()):
            passages[0].imports += imported_modules(path, _text(data, node))
    return passages


def _windows(data: bytes) -> Iterator[Passage]:
    lines = data.splitlines(keepends=True)
    size = max(_WINDOW_LINES, len(lines) // _MOST_WINDOWS)
    for start in range(0, max(len(lines), 1), size):
        yield Passage(start + 1, start + size, text=lines[start : start + size])


@cache
def _compiled(grammar: Grammar) -> tuple[Language, Query]:
    language = Language(getattr(import_module(grammar.package), grammar.entry)())
    return language, Query(language, grammar.query)


def _matches(grammar: Grammar, data: bytes) -> list[_Match]:
    language, query = _compiled(grammar)
    deadline = time.thread_time() + _PARSE_SECONDS

    def read(offset: int, _point: object) -> bytes:
        """Recovery from syntax errors can take minutes. The rest of such a file is plain text."""
        return data[offset : offset + 8192] if time.thread_time() < deadline else b""

    cursor = QueryCursor(query)
    cursor.set_max_start_depth(_DEEPEST)
    root = Parser(language).parse(read).root_node
    deadline += _PARSE_SECONDS
    found = cursor.matches(root, progress_callback=lambda _: time.thread_time() > deadline)
    return [captures for _, captures in found]


def _divide(data: bytes, matches: list[_Match]) -> tuple[list[Passage], list[int], list[Passage]]:
    """The passages, the offset at which each stretch of the file starts, and the passage that owns it."""
    passages = [Passage(1, data.count(b"\n") + 1)]
    starts, owners = [0], [passages[0]]
    enclosing = [(len(data) + 1, passages[0])]

    def close(position: int) -> None:
        while enclosing[-1][0] <= position:
            starts.append(enclosing.pop()[0])
            owners.append(enclosing[-1][1])

    for node, match in _definitions(matches)[: (len(data) + FILE_OVERHEAD) // 20]:
        close(node.start_byte)
        outer = enclosing[-1][1]
        if outer.is_function and outer.last_line - outer.line < _WRAPPER_LINES:
            continue
        line = match["name"][0].start_point[0] + 1
        passage = Passage(line, node.end_point[0] + 1, _name(data, match, outer), "function" in match)
        passages.append(passage)
        starts.append(_start_with_preamble(data, node, starts[-1]))
        owners.append(passage)
        enclosing.append((node.end_byte, passage))
    close(len(data))
    return passages, starts, owners


def _definitions(matches: list[_Match]) -> list[tuple[Node, _Match]]:
    """Outer ones first. What is both a constant and a function counts as a function."""
    found = {
        (node.start_byte, -node.end_byte): (node, match)
        for kind in ("constant", "type", "function")
        for match in matches
        for node in match.get(kind, ())
    }
    return [found[span] for span in sorted(found)]


def _name(data: bytes, match: _Match, outer: Passage) -> str:
    owner = "" if outer.is_function else outer.name.rpartition(".")[2]
    if "owner" in match:
        owner = _text(data, match["owner"][0])[:200].lstrip("*").partition("[")[0]
    written = re.findall(r"[\w$~]+", re.sub(r"<[^<>]*>", "", _text(data, match["name"][0])[:200]))
    return ".".join(filter(None, [owner, *written][-2:]))


def _start_with_preamble(data: bytes, node: Node, earliest: int) -> int:
    """The comments and decorators right above a definition are about it."""
    start = max(node.start_byte - node.start_point[1], earliest)
    while (above := data.rfind(b"\n", earliest, max(start - 1, 0)) + 1) and _PREAMBLE.match(
        data, above, start
    ):
        start = above
    return start


def _text(data: bytes, node: Node) -> str:
    return data[node.start_byte : node.end_byte].decode(errors="replace")
