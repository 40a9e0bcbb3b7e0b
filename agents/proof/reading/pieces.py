"""A test file as a list of pieces: each test, and each statement that stands beside the tests."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from agents.proof.reading import syntax
from agents.proof.reading.assertions import Assertion, assertions_in
from agents.proof.reading.constants import Constant, constants_in
from agents.proof.reading.syntax import bare, children, field, kinds, text

DEEPEST = 20

_TESTS = kinds("test it specify xit xtest fit")
_GROUPS = kinds("describe suite context xdescribe fdescribe")


@dataclass(frozen=True, eq=False)
class Piece:
    path: str
    groups: tuple[str, ...]
    name: str
    is_test: bool
    nodes: tuple[Node, ...]
    """In Rust, a function's attributes come before it."""

    @property
    def line(self) -> int:
        return syntax.line(self.nodes[0])

    @cached_property
    def text(self) -> str:
        return "\n".join(map(text, self.nodes))

    @cached_property
    def shape(self) -> str:
        return " ".join(map(syntax.shape, self.nodes))

    @cached_property
    def body(self) -> str:
        """The shape without the name, which is the same after a renaming."""
        return re.sub(rf"['\"]?{re.escape(self.name)}['\"]?", "", self.shape, count=1)

    @cached_property
    def assertions(self) -> list[Assertion]:
        return assertions_in(self.nodes[-1])

    @cached_property
    def constants(self) -> list[Constant]:
        return [value for node in self.nodes for value in constants_in(node)]

    @cached_property
    def values(self) -> list[str]:
        return [
            value.text for value in self.constants if value.kind != "collection" and value.text != self.name
        ]

    @cached_property
    def names(self) -> set[str]:
        return {name for node in self.nodes for name in syntax.names(node)}

    @property
    def is_import(self) -> bool:
        node = self.nodes[-1]
        return node.type in syntax.IMPORTS or (
            node.type.endswith("_declaration")
            and bool(re.fullmatch(r"[^=]+=\s*require\(.*\)[.\w]*;?", self.text))
        )

    def walk(self) -> Iterator[Node]:
        return (inner for node in self.nodes for inner in syntax.walk(node))


def pieces_of(path: str, content: bytes) -> list[Piece]:
    return list(_pieces(path, syntax.parse(path, content), ()))


def _pieces(path: str, block: Node | None, groups: tuple[str, ...]) -> Iterator[Piece]:
    for *attributes, node in _with_attributes(block):
        inner = children(node)[-1] if node.type == "decorated_definition" else bare(node)
        name, body, is_test = syntax.name_of(node), None, False
        if inner.type in ("class_definition", "mod_item"):
            body = field(inner, "body")
            heading = [*children(node)[:-1]] if node != inner else attributes
            if heading := [*heading, *filter(None, [field(inner, "superclasses")])]:
                yield Piece(path, (*groups, name), "", False, tuple(heading))
        elif inner.type == "call_expression" and (given := syntax.arguments(inner)):
            words = syntax.chain(inner)
            if words[0] in _TESTS | _GROUPS or _is_subtest(inner):
                is_titled = given[0].type in syntax.STRINGS
                name = syntax.string_content(given[0]) if is_titled else text(given[0])[:80]
                body = field(given[-1], "body")
                is_test = _GROUPS.isdisjoint(words) and not any(map(_is_subtest, children(body)))
                body = None if is_test else body
        elif inner.type == "function_item":
            is_test = any(re.search(r"\[(\w+::)?(rs)?test\b", text(node)) for node in attributes)
        elif inner.type in syntax.FUNCTIONS:
            is_test = name.startswith(("Test", "Fuzz", "Example") if path.endswith(".go") else "test")
        if body and len(groups) < DEEPEST:
            yield from _pieces(path, body, (*groups, name))
        elif not syntax.is_docstring(node):
            yield Piece(path, groups, name, is_test, (*attributes, node))


def _is_subtest(statement: Node) -> bool:
    call = bare(statement)
    is_a_method = call.type == "call_expression" and syntax.chain(call)[1:] == ["test"]
    return is_a_method and any(given.type in syntax.FUNCTIONS for given in syntax.arguments(call))


def _with_attributes(block: Node | None) -> Iterator[list[Node]]:
    item = []
    for node in children(block):
        item.append(node)
        if node.type != "attribute_item":
            yield item
            item = []


def split_rust(content: bytes) -> tuple[bytes, bytes]:
    """The file's source and its inline tests. Each has blank lines where the other stood."""
    source, tests, position = [], [], 0
    for item in _with_attributes(syntax.parse("lib.rs", content)):
        is_test_only = any(re.fullmatch(r"#\[(cfg\(test\)|test)\]", text(node)) for node in item[:-1])
        if is_test_only and (item[-1].type == "mod_item" or "cfg" not in text(item[0])):
            start, end = item[0].start_byte, item[-1].end_byte
            source += [content[position:start], b"\n" * content.count(b"\n", start, end)]
            tests += [b"\n" * content.count(b"\n", position, start), content[start:end]]
            position = end
    return b"".join([*source, content[position:]]).rstrip() + b"\n", b"".join(tests)
