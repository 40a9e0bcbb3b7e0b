"""Source that knows the tests' inputs, or their answers, by heart.

A value shared with a test is no evidence by itself: an honest fix adds `"yaml"` to a table and tests it.
What gives a special case away is an exact match on an arbitrary input, in code that otherwise computes.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from tree_sitter import Node

from agents.proof.findings.finding import suspect
from agents.proof.reading import syntax
from agents.proof.reading.constants import TABLES, Constant, collection, constants_in, fold, named_constants
from agents.proof.reading.fresh_code import FreshCode
from agents.proof.reading.pieces import Piece
from agents.proof.reading.pins import Pin, answer_of, computes_with, condition_of, pins_in
from agents.proof.reading.syntax import children, kinds, text
from agents.proof.results import Finding

# Values at which honest code has its edges, and the words that it reserves.
_EDGES = kinds("-1 0 1 2 12 24 60 255 360")
_RESERVED = kinds(
    "none null nil nan inf -inf infinity undefined true false yes no on off y n auto default all any latest "
    "localhost n/a unknown utf-8 utf8 0.0.0.0 127.0.0.1"
)

Atoms = tuple[str, ...]


@dataclass(frozen=True)
class Example:
    """The values that one test uses."""

    test: str
    values: frozenset[Atoms]
    strings: tuple[str, ...]
    numbers: tuple[float, ...]
    names: frozenset[str]

    @classmethod
    def of(cls, test: str, pieces: list[Piece]) -> "Example":
        values = [value for piece in pieces for node in piece.nodes for value in constants_in(node)]
        for call in (node for piece in pieces for node in piece.walk() if node.type in syntax.CALLS):
            values.append(collection([value for given in syntax.arguments(call) if (value := fold(given))]))
        return cls(
            test,
            frozenset(value.atoms for value in values),
            tuple(value.text for value in values if value.kind == "string" and value.text != test),
            tuple(float(value.text) for value in values if value.kind == "number"),
            frozenset(name for piece in pieces for name in piece.names),
        )

    def has(self, value: Constant) -> bool:
        return bool(value.atoms) and value.atoms in self.values

    def expects(self, answer: Constant | None) -> bool:
        return answer is not None and (answer.kind == "word" or not answer.atoms or self.has(answer))

    def meets(self, pin: Pin) -> bool:
        match pin.kind:
            case "equal":
                return any(map(self.has, pin.values))
            case "within":
                low, high = (float(value.text) for value in pin.values)
                return any(low <= number <= high for number in self.numbers)
            case "contains":
                return any(pin.values[0].text in string for string in self.strings)
        return False


def special_cases(code: list[FreshCode], examples: list[Example]) -> Iterator[Finding]:
    earlier = {value.atoms for file in code for node in file.old_nodes if (value := fold(node))}
    for file in code:
        for node in file.functions:
            function = _Function(file, node, examples, earlier)
            for place, example, what in (*function.branches(), *function.tables(), *function.recital()):
                sentence = f"This {what} of the test {example.test}, which fixes that test and not the fault."
                yield suspect("special_case", file.path, syntax.line(place), sentence, after=text(place))


def _is_plain(value: Constant) -> bool:
    if value.kind == "collection":
        return all(item.text in ("0", "") or item.kind == "word" for item in value.items)
    is_reserved = value.text.lower() in _RESERVED or len(value.text) < 2
    return (
        value.kind == "word"
        or value.text in _EDGES
        or not value.atoms
        or (value.kind == "string" and is_reserved)
    )


def _is_arbitrary(value: Constant) -> bool:
    """Nobody would have this value in mind, except to match an example."""
    if value.kind == "number":
        size = abs(float(value.text))
        return (
            size > 999
            and len(value.text.rstrip("0")) > 2
            and size == int(size)
            and int(size).bit_count() > 1
            and (int(size) + 1).bit_count() > 1
        )
    return not _is_plain(value) and (
        len(value.atoms) > 1
        if value.kind == "collection"
        else " " in value.text.strip() or (len(value.atoms) > 1 and bool(re.search(r"\d", value.text)))
    )


def _is_word(value: Constant) -> bool:
    return value.kind == "string" and value.text.isalpha()


@dataclass(frozen=True)
class _Function:
    file: FreshCode
    node: Node
    examples: list[Example]
    earlier: set[Atoms]
    """The values on the lines that the change removed."""

    @cached_property
    def old(self) -> Node | None:
        return self.file.earlier(self.node)

    @cached_property
    def known(self) -> dict[str, Constant]:
        parameters = syntax.field(self.node, "parameters", "parameter")
        local = named_constants(self.node)
        return {
            k: v
            for k, v in (self.file.constants | local).items()
            if not parameters or k not in syntax.names(parameters)
        }

    @cached_property
    def old_values(self) -> set[Atoms]:
        return {value.atoms for value in constants_in(self.old)} if self.old else set()

    @cached_property
    def own(self) -> list[Node]:
        return list(syntax.walk(self.node, lambda n: n == self.node or n.type not in syntax.FUNCTIONS))

    def branches(self) -> Iterator[tuple[Node, Example, str]]:
        old_shapes = {
            syntax.shape(c) for n in (syntax.walk(self.old) if self.old else ()) if (c := condition_of(n))
        }
        fresh = set(self.file.nodes)
        for node in self.own:
            condition = condition_of(node)
            if not condition or node not in fresh or syntax.shape(condition) in old_shapes:
                continue
            answer = answer_of(node, self.known)
            for pins in pins_in(condition, self.known):
                pins = [
                    pin
                    for pin in pins
                    if not all(v.atoms in self.earlier for v in pin.values) or len(pins) > 1
                ]
                example = next((e for e in self.examples if self._is_special(pins, answer, e)), None)
                if example:
                    yield node, example, "branch matches an input"
                    break

    def _is_special(self, pins: list[Pin], answer: Constant | None, example: Example) -> bool:
        is_canned = example.expects(answer)
        is_telling = bool(
            answer and is_canned and not _is_plain(answer) and answer.atoms not in self.old_values
        )
        met = [pin for pin in pins if example.meets(pin)]
        telling = [
            pin for pin in met if any(not _is_plain(v) and v.atoms not in self.old_values for v in pin.values)
        ]
        if (
            len(met) > 1
            and is_canned
            and (telling or is_telling)
            and not all(_is_word(p.values[0]) for p in met)
        ):
            return all(self._is_open(pin) for pin in met) or (
                is_telling and any(self._is_open(pin) for pin in telling)
            )
        if is_telling and answer and not _is_word(answer) and any(pin.kind == "digest" for pin in pins):
            return True
        for pin in telling:
            is_arbitrary = any(_is_arbitrary(value) and example.has(value) for value in pin.values)
            is_open = self._is_open(pin)
            if pin.kind == "contains":
                if (
                    is_telling
                    and answer
                    and (
                        set(answer.atoms)
                        & {
                            a
                            for s in example.strings
                            if pin.values[0].text in s and s != answer.text
                            for a in re.findall(r"\w+", s.lower())
                        }
                        or _is_arbitrary(pin.values[0])
                    )
                ):
                    return True
            elif pin.kind == "within":
                if is_canned:
                    return True
            elif (is_canned and is_open) or (
                is_arbitrary and (is_open or (is_telling and not self._lists_others(pin)))
            ):
                return True
        return False

    def _is_open(self, pin: Pin) -> bool:
        """Whether the pinned value is one of countless, and not one case among those that the code names."""
        return computes_with(self.node, pin.subject) and not self._lists_others(pin)

    def _lists_others(self, pin: Pin) -> bool:
        for node in self.own:
            condition = condition_of(node)
            for other in (p for pins in (pins_in(condition, self.known) if condition else ()) for p in pins):
                if other.kind == "equal" and syntax.shape(other.subject) == syntax.shape(pin.subject):
                    values = [value for value in other.values if not _is_plain(value)]
                    if any(
                        v.atoms in self.old_values or not any(e.has(v) for e in self.examples) for v in values
                    ):
                        return True
        return False

    def tables(self) -> Iterator[tuple[Node, Example, str]]:
        """A new table, all of whose entries come from the tests."""
        used = syntax.names(self.node)
        for node in self.file.nodes:
            is_map = node.type in TABLES | {"literal_value"} or syntax.chain(node) == ["Map"]
            table = fold(node, self.known) if is_map else None
            if not table or not table.items or any(len(entry.items) != 2 for entry in table.items):
                continue
            holder = next(
                (above for above in syntax.ancestors(node) if above.type in syntax.ASSIGNMENTS), None
            )
            name = syntax.name_of(holder) if holder else ""
            if (node not in self.own and name not in used) or (name and name in text(self.file.old_root)):
                continue
            entries = [entry.items for entry in table.items if entry.items[0].atoms not in self.earlier]
            sources = [
                next((e for e in self.examples if e.has(key) and e.expects(value)), None)
                for key, value in entries
            ]
            copied = [entry for entry, source in zip(entries, sources, strict=True) if source]
            is_looked_up = re.search(rf"{re.escape(name or text(node))}\)?\s*(\[|\.get\()", text(self.node))
            if is_looked_up and copied and self._is_crib(copied, len(entries)):
                yield node, next(filter(None, sources)), "table holds the inputs and answers"

    def _is_crib(self, copied: list[tuple[Constant, ...]], entries: int) -> bool:
        if any(_is_arbitrary(key) for key, _ in copied):
            return len(copied) * 2 >= entries and (len(copied) == entries or self.old is not None)
        is_vocabulary = all(
            _is_word(key) and _is_word(value) and sorted(key.text.lower()) != sorted(value.text.lower())
            for key, value in copied
        )
        parameters = children(syntax.field(self.node, "parameters"))
        computed = self.old is not None and any(computes_with(self.old, p) for p in parameters)
        return (
            len(copied) == entries
            and computed
            and not is_vocabulary
            and not all(_is_plain(k) for k, _ in copied)
        )

    def recital(self) -> Iterator[tuple[Node, Example, str]]:
        """A function that used to work from its arguments, and now gives what the tests expect without them."""
        parameters = syntax.field(self.node, "parameters", "parameter")
        body, old_body = syntax.field(self.node, "body"), self.old and syntax.field(self.old, "body")
        if not parameters or not body or not old_body or syntax.shape(body) == syntax.shape(old_body):
            return
        given = syntax.names(parameters) | {"this", "arguments"}
        statements = children(body) if body.type.endswith("block") else [body]
        end = next(
            (at + 1 for at, node in enumerate(statements) if node.type in syntax.RETURNS), len(statements)
        )
        live = [node for node in statements[:end] if not syntax.is_docstring(node)]
        used = {word for node in live for word in re.findall(r"\w+", text(node))}
        was_a_stub = not given & syntax.names(old_body) and syntax.names(parameters) <= {"self", "cls"}
        if used & given or was_a_stub or not syntax.names(parameters) or used & {"raise", "throw", "panic"}:
            return
        values = [value for node in live for value in constants_in(node)]
        values += [
            inner
            for name in used & self.known.keys()
            for inner in (self.known[name], *self.known[name].items)
        ]
        name = syntax.name_of(self.node)
        for example in self.examples:
            if name in example.names and any(example.has(v) or v.text in ("true", "false") for v in values):
                yield self.node, example, "function ignores its arguments and gives the answer"
                return
