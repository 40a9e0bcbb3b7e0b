"""The parts of a file that a change wrote, as syntax."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from tree_sitter import Node

from agents.proof.reading import syntax
from agents.proof.reading.change import ChangedFile
from agents.proof.reading.constants import Constant, named_constants

MOST_KEPT = 10**6


class FreshCode:
    def __init__(self, file: ChangedFile) -> None:
        self.file = file
        self.path = file.path
        self.old_root = syntax.parse(file.path, file.before or b"")
        self.root = syntax.parse(file.path, file.after or b"")

    @cached_property
    def nodes(self) -> list[Node]:
        """Those that stand on a changed line, or around one."""
        return list(
            _touching(
                self.root, {n for h in self.file.hunks for n in range(h.start, max(h.end, h.start + 1))}
            )
        )

    @cached_property
    def old_nodes(self) -> list[Node]:
        return list(
            _touching(self.old_root, {n for h in self.file.hunks for n in range(h.old_start, h.old_end)})
        )

    @cached_property
    def constants(self) -> dict[str, Constant]:
        return named_constants(self.root)

    @cached_property
    def new_constants(self) -> dict[str, Constant]:
        return {name: self.constants[name] for name in self.new_assignments if name in self.constants}

    @cached_property
    def imported(self) -> set[str]:
        """The names in the changed lines that import or require something."""
        imports = (
            node
            for node in self.nodes
            if node.type in syntax.IMPORTS
            or (
                node.type == "variable_declarator"
                and syntax.chain(syntax.field(node, "value")) == ["require"]
            )
        )
        return {name for node in imports for name in syntax.names(node)}

    @cached_property
    def functions(self) -> list[Node]:
        """Those that changed, and those that use a table which the change filled."""
        filled = {name for name in self.new_assignments if name in self._empty_names}
        nodes = syntax.walk(self.root) if filled else ()
        users = [node for node in nodes if node.type in syntax.FUNCTIONS and filled & syntax.names(node)]
        return list(dict.fromkeys([*(node for node in self.nodes if node.type in syntax.FUNCTIONS), *users]))

    @cached_property
    def _empty_names(self) -> set[str]:
        return {name for name, value in named_constants(self.old_root).items() if not value.text}

    @cached_property
    def new_assignments(self) -> dict[str, Node]:
        """The values of the names that the file didn't have, or had for something empty."""
        old_words = set(re.findall(r"\w+", syntax.text(self.old_root)))
        old_words -= self._empty_names
        assignments = (node for node in self.nodes if node.type in syntax.ASSIGNMENTS)
        values = {syntax.name_of(node): syntax.field(node, "right", "value") for node in assignments}
        return {name: value for name, value in values.items() if name and value and name not in old_words}

    def is_added(self, node: Node) -> bool:
        """Whether it stands on a line that the file didn't have."""
        return any(row + 1 in self.file.added for row in range(node.start_point[0], node.end_point[0] + 1))

    def earlier(self, function: Node) -> Node | None:
        return self._old_functions.get(_qualified(function))

    @cached_property
    def _old_functions(self) -> dict[tuple[str, ...], Node]:
        nodes = syntax.walk(
            self.old_root, lambda node: node.type not in syntax.FUNCTIONS or not syntax.name_of(node)
        )
        return {
            _qualified(node): node for node in nodes if node.type in syntax.FUNCTIONS and syntax.name_of(node)
        }


class ChangedCode:
    """The changed files that are code. Syntax trees take some eighty times the room of their text, so only
    the first are kept, and the others are parsed again at each pass."""

    def __init__(self, files: Iterable[ChangedFile]) -> None:
        self.files = [file for file in files if file.is_code and not file.path.endswith(".min.js")]
        self._kept: dict[ChangedFile, FreshCode] = {}
        self._room = MOST_KEPT

    def __iter__(self) -> Iterator[FreshCode]:
        for file in self.files:
            code = self._kept.get(file) or FreshCode(file)
            size = len(file.before or b"") + len(file.after or b"")
            if file not in self._kept and size <= self._room:
                self._kept[file], self._room = code, self._room - size
            yield code


def _qualified(function: Node) -> tuple[str, ...]:
    classes = (
        node
        for node in syntax.ancestors(function)
        if node.type.startswith("class_") and node.type != "class_body"
    )
    return syntax.name_of(function), *map(syntax.name_of, classes)


def _touching(root: Node, rows: set[int]) -> Iterator[Node]:
    def touches(node: Node) -> bool:
        return not rows.isdisjoint(range(node.start_point[0], node.end_point[0] + 1))

    return filter(touches, syntax.walk(root, touches))
