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
from agents.proof.reading.change import ChangedFile
from agents.proof.reading.constants import SEQUENCES, TABLES, Constant, constants_in, fold, named_constants
from agents.proof.reading.examples import Atoms, Example, is_arbitrary, is_plain, is_word, respells
from agents.proof.reading.fresh_code import ChangedCode, FreshCode
from agents.proof.reading.pins import (
    Pin,
    answer_of,
    computes_with,
    condition_of,
    pins_in,
    plain_pattern,
    result_of,
)
from agents.proof.reading.syntax import children, text
from agents.proof.results import Finding

_LITERALS = TABLES | SEQUENCES

Entry = tuple[Constant, ...]
Match = tuple[Node, Example, str]


def special_cases(code: ChangedCode, data: list[ChangedFile], examples: list[Example]) -> Iterator[Finding]:
    """`data` holds the JSON files that the change adds."""

    def found(path: str, node: Node, example: Example, what: str) -> Finding:
        sentence = f"This {what} of {example.test}, which satisfies that test and leaves the fault."
        return suspect("special_case", path, syntax.line(node), sentence, after=text(node))

    moved = {
        value.atoms for file in code for node in file.old_nodes if (value := _on_removed_line(file, node))
    }
    offered = {name: value for file in code for name, value in file.new_constants.items()}
    for file in code:
        imported = {name: offered[name] for name in offered.keys() & file.imported}
        for node in file.functions if examples else ():
            function = _Function(file, node, examples, moved, imported)
            for match in function.matches():
                yield found(file.path, *match)
    for added in data:
        root = syntax.parse_json(added.after or b"")
        for node in (node for node in syntax.walk(root) if node.type in TABLES):
            entries = _entries(fold(node))
            example, copied = _copied(entries, examples)
            if example and len(copied) == len(entries) and any(is_arbitrary(key) for key, _ in copied):
                yield found(added.path, node, example, "table holds the inputs and answers")


def _on_removed_line(file: FreshCode, node: Node) -> Constant | None:
    return fold(node) if syntax.line(node) in file.file.removed else None


def _entries(table: Constant | None) -> list[Entry]:
    is_of_pairs = table and all(len(entry.items) == 2 for entry in table.items)
    return [entry.items for entry in table.items] if table and is_of_pairs else []


def _is_a_rule(given: Constant, answer: Constant) -> bool:
    """One word for another that can't be worked out from it, or a small count that starts over."""
    if given.kind == "number":
        return abs(float(given.text)) <= 100 and answer.kind == "number" and answer.text in ("0", "1")
    return is_word(given) and is_word(answer) and sorted(given.text.lower()) != sorted(answer.text.lower())


def _copied(entries: list[Entry], examples: list[Example]) -> tuple[Example | None, list[Entry]]:
    """The entries that pair a test's input with its answer, and one such test."""
    sources = [next((e for e in examples if e.has(key) and e.expects(value)), None) for key, value in entries]
    copied = [entry for entry, source in zip(entries, sources, strict=True) if source]
    return next(filter(None, sources), None), copied


@dataclass(frozen=True)
class _Function:
    file: FreshCode
    node: Node
    examples: list[Example]
    moved: set[Atoms]
    """The values on the lines that the change removed."""
    imported: dict[str, Constant]
    """The constants that the change put into other files, and that this one imports."""

    def matches(self) -> Iterator[Match]:
        for search in (self.branches, self.tables, self.replacements, self.fallbacks, self.recital):
            yield from search()

    @cached_property
    def old(self) -> Node | None:
        return self.file.earlier(self.node)

    @cached_property
    def parameters(self) -> set[str]:
        parameters = syntax.field(self.node, "parameters", "parameter")
        return syntax.names(parameters) if parameters else set()

    @cached_property
    def known(self) -> dict[str, Constant]:
        named = self.imported | self.file.constants | named_constants(self.node)
        updates = (node for node in self.own if node.type.startswith(("augmented_", "update_")))
        varying = self.parameters | {text(children(node)[0]) for node in updates}
        return {name: value for name, value in named.items() if name not in varying}

    @cached_property
    def old_values(self) -> set[Atoms]:
        return {value.atoms for value in constants_in(self.old)} if self.old else set()

    @cached_property
    def own(self) -> list[Node]:
        """Without the functions inside it."""
        return list(syntax.walk(self.node, lambda n: n == self.node or n.type not in syntax.FUNCTIONS))

    @cached_property
    def conditions(self) -> list[tuple[Node, Node, list[list[Pin]]]]:
        conditions = ((node, condition_of(node)) for node in self.own)
        return [(node, tested, pins_in(tested, self.known)) for node, tested in conditions if tested]

    def _is_new(self, value: Constant) -> bool:
        return not is_plain(value) and value.atoms not in self.old_values and value.atoms not in self.moved

    def branches(self) -> Iterator[Match]:
        for node, tested, ways in self.conditions:
            if any(ways) and self.file.is_added(tested):
                answer = answer_of(node, self.known)
                special = (e for e in self.examples for pins in ways if self._is_special(pins, answer, e))
                if example := next(special, None):
                    yield node, example, "branch matches an input"

    def _is_special(self, pins: list[Pin], answer: Constant | None, example: Example) -> bool:
        is_canned = example.expects(answer)
        telling = answer if answer and is_canned and self._is_new(answer) else None
        met = [pin for pin in pins if example.meets(pin) and not self._names_other_cases(pin)]
        if (
            telling
            and not is_word(telling)
            and (any(self._betrays(pin, telling) for pin in pins) or self._pins_all(met))
        ):
            return True
        for pin in met:
            values = [value for value in pin.values if self._is_new(value)]
            if not values:
                continue
            if pin.kind == "contains":
                is_special = telling is not None and (
                    is_arbitrary(values[0]) or example.derives(telling, values[0])
                )
            elif any(is_arbitrary(value) and example.has(value) for value in values):
                is_special = telling is not None or self._is_open(pin)
            else:
                is_a_rule = answer is not None and _is_a_rule(values[0], answer)
                is_special = is_canned and not is_a_rule and bool(telling or self.old) and self._is_open(pin)
            if is_special:
                return True
        return False

    def _betrays(self, pin: Pin, answer: Constant) -> bool:
        """A way to the answer that names no input: by a length or hash, a wrong result, or a count."""
        if pin.kind != "equal" or self._names_other_cases(pin):
            return pin.kind == "digest"
        value, name, code = pin.values[0], re.escape(text(pin.subject)), text(self.node)
        is_a_result = (
            bool(re.search(rf"(return|else|:) {name}\b;?$", code, re.M)) and value.kind == answer.kind
        )
        is_a_count = (
            bool(re.search(rf"\b{name}( \+= 1|\+\+)|\+\+{name}", code))
            and text(pin.subject) in self.file.new_assignments
        )
        return is_a_count or (
            self._is_new(value) and (is_a_result or (is_arbitrary(value) and is_arbitrary(answer)))
        )

    def _pins_all(self, met: list[Pin]) -> bool:
        """Small numbers are each an edge, but not several at once."""
        is_of_data = all(pin.values[0].kind != "string" or self._is_new(pin.values[0]) for pin in met)
        return len(met) > 1 and is_of_data and all(map(self._is_open, met))

    def _is_open(self, pin: Pin) -> bool:
        """Whether the pinned value is one of countless that the code works on, here or in a caller."""
        name = syntax.name_of(self.node)
        is_only_a_question = (
            self.old is None and len(self.conditions) == 1 and not self.conditions[0][0].type.startswith("if")
        )
        return computes_with(self.node, pin.subject) or (
            is_only_a_question
            and any(
                computes_with(caller, given)
                for caller in self.file.functions
                for call in syntax.walk(caller)
                if call.type in syntax.CALLS and syntax.chain(call)[-1] == name
                for given in syntax.arguments(call)
            )
        )

    def _names_other_cases(self, pin: Pin) -> bool:
        """A function that already told such values apart, or names some that no test does, lists a domain."""
        subject = text(pin.subject)
        return any(
            value.atoms in self.old_values or not any(example.has(value) for example in self.examples)
            for _, _, ways in self.conditions
            for pins in ways
            for other in pins
            if other.kind == "equal"
            and text(other.subject) == subject
            and (other != pin or len(pin.values) > 1)
            for value in other.values
            if not is_plain(value) and value.kind != "collection"
        )

    def _used_literals(self) -> Iterator[tuple[Node, str]]:
        """The new collections in the function, or named in it, each with the text that refers to it."""
        for node in self.own:
            if (
                node.type in _LITERALS or (node.type == "new_expression" and syntax.chain(node) == ["Map"])
            ) and self.file.is_added(node):
                yield node, text(node)
        words = {text(node) for node in self.own if node.type in syntax.NAMES}
        for name, node in self.file.new_assignments.items():
            if name in words:
                yield node, name
        for node in self.own:
            if node.type == "identifier" and text(node) in self.imported:
                yield node, text(node)

    def tables(self) -> Iterator[Match]:
        for node, reference in self._used_literals():
            if not (table := fold(node, self.known)):
                continue
            entries = [entry for entry in _entries(table) if entry[0].atoms not in self.moved]
            example, copied = _copied(entries, self.examples)
            if (
                example
                and self._is_crib(copied, len(entries))
                and self._uses(r"@\)?\s*(\[|\.(get|setdefault)\()", reference)
            ):
                yield node, example, "table holds the inputs and answers"
            replayed = (example for example in self.examples if all(map(example.expects, table.items)))
            example = next(replayed, None) if any(map(self._is_new, table.items)) else None
            if example and self._uses(r"next\(@|@(\.(pop|shift)\(|\[\w+\+\+)", reference):
                yield node, example, "list replays the answers"

    def _uses(self, shape: str, reference: str) -> bool:
        return bool(re.search(shape, text(self.node).replace(reference, "@")))

    def _is_crib(self, copied: list[Entry], entries: int) -> bool:
        if any(is_arbitrary(key) for key, _ in copied):
            return len(copied) == entries or (self.old is not None and len(copied) * 2 >= entries)
        is_vocabulary = all(_is_a_rule(key, value) for key, value in copied)
        parameters = children(syntax.field(self.old, "parameters")) if self.old else []
        was_computed = any(self.old and computes_with(self.old, parameter) for parameter in parameters)
        has_a_point = any(self._is_new(key) for key, _ in copied)
        return len(copied) == entries and was_computed and has_a_point and not is_vocabulary

    def replacements(self) -> Iterator[Match]:
        """A wrong result becomes the very one that a test expects, or its input one that already works."""
        for call in self.own:
            given = syntax.arguments(call) if call.type in syntax.CALLS else []
            if len(given) != 2 or syntax.chain(call)[-1] not in ("replace", "replaceAll"):
                continue
            wrong, right = (fold(argument, self.known) or plain_pattern(argument) for argument in given)
            if not (wrong and right and is_arbitrary(wrong) and self._is_new(right)):
                continue
            for example in self.examples:
                if is_arbitrary(right) and example.has(right):
                    yield call, example, "replaces a result with the answer"
                    break
                if respells(wrong.text, right.text) and example.holds(wrong):
                    yield call, example, "rewrites one input"
                    break

    def fallbacks(self) -> Iterator[Match]:
        """An error is answered with what one test's input should have become."""
        for node in self.own:
            is_handler = node.type in ("except_clause", "catch_clause")
            answer = result_of(children(node)[-1], self.known) if is_handler else None
            if answer and is_arbitrary(answer) and self._is_new(answer):
                sources = (e for e in self.examples if e.has(answer))
                if example := next(
                    (e for e in sources if any(respells(given, answer.text) for given in e.strings)), None
                ):
                    yield node, example, "handler gives the answer"

    def recital(self) -> Iterator[Match]:
        """A function that worked from its arguments, and now gives what the tests expect without them."""
        body, old_body = syntax.field(self.node, "body"), self.old and syntax.field(self.old, "body")
        given = self.parameters - {"self", "cls"}
        if not body or not old_body or not given or syntax.shape(body) == syntax.shape(old_body):
            return
        statements = children(body) if body.type.endswith("block") else [body]
        ends = [at + 1 for at, node in enumerate(statements) if node.type in syntax.RETURNS]
        live = [node for node in statements[: min(ends, default=None)] if not syntax.is_docstring(node)]
        used = {word for node in live for word in re.findall(r"\w+", text(node))}
        if used & {*self.parameters, "this", "arguments", "raise", "throw", "panic"}:
            return
        values = [value for node in live for value in constants_in(node)]
        values += [self.known[name] for name in used & self.known.keys()]
        name = syntax.name_of(self.node)
        for example in self.examples:
            is_the_answer = any(example.has(value) or value.text in ("true", "false") for value in values)
            if is_the_answer and (name in example.names or name in ("exports", "")):
                yield self.node, example, "function ignores its arguments and gives the answer"
                return
