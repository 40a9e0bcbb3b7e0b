"""The values that code spells out, however they are spelled."""

import math
import operator as arithmetic
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Literal, NamedTuple

from tree_sitter import Node

from agents.proof.reading import syntax
from agents.proof.reading.syntax import bare, children, kinds, text

DEEPEST = 12

TABLES = kinds("dictionary object")
SEQUENCES = kinds(
    "list tuple set tuple_pattern list_pattern array array_expression tuple_expression "
    "literal_value expression_list"
)
_NUMBERS = kinds("integer float number int_literal float_literal integer_literal")
_WORDS = kinds("true false none null nil undefined boolean_literal")
_CARRIERS = kinds("pair keyed_element case_pattern match_pattern reference_expression composite_literal")
_CONVERSIONS = kinds("Decimal Fraction Set Map frozenset set tuple list iter freeze Some Ok from deque")
_ARITHMETIC: dict[str, Callable[[float, float], float]] = {
    "+": arithmetic.add,
    "-": arithmetic.sub,
    "*": arithmetic.mul,
    "/": arithmetic.truediv,
    "//": arithmetic.floordiv,
    "**": math.pow,
}


class Constant(NamedTuple):
    kind: Literal["number", "string", "word", "collection"]
    text: str
    items: tuple["Constant", ...] = ()

    @property
    def atoms(self) -> tuple[str, ...]:
        """Equal for `(2, 3)`, `[2, 3]` and `"2,3"`."""
        return tuple(re.findall(r"-?\d+(?:\.\d+)?|\w+", self.text))


def number(value: float) -> Constant:
    return Constant("number", f"{value:.17g}" if value == int(value) else repr(value))


def collection(items: list[Constant]) -> Constant:
    return Constant("collection", ", ".join(item.text for item in items), tuple(items))


def fold(node: Node | None, known: Mapping[str, Constant] | None = None, depth: int = 0) -> Constant | None:
    """The expression's value, if it depends on nothing but literals and the `known` names."""
    if node is None or depth > DEEPEST:
        return None
    node = bare(node)
    inner = children(node)
    if node.type in _NUMBERS:
        return _number(text(node))
    if node.type in _WORDS:
        return Constant("word", text(node).lower())
    if node.type in syntax.STRINGS:
        computed = any(part.type in ("interpolation", "template_substitution") for part in inner)
        return None if computed else Constant("string", syntax.string_content(node))
    if node.type in syntax.NAMES:
        is_key = node.type == "property_identifier"
        return Constant("string", text(node)) if is_key else (known or {}).get(text(node))
    if node.type in syntax.CALLS and node.type != "macro_invocation":
        words, given = syntax.chain(node), syntax.arguments(node)
        if words == ["range"] and given and all(re.fullmatch(r"\d\d?", text(bound)) for bound in given[:2]):
            return collection([number(item) for item in range(*(int(text(bound)) for bound in given[:2]))])
        if words[-1] in ("to_string", "into", "to_owned"):
            return fold(next(iter(children(inner[0])), None), known, depth + 1)
        return fold(given[0], known, depth + 1) if words[-1] in _CONVERSIONS and len(given) == 1 else None
    if node.type == "composite_literal":
        inner = inner[-1:]
    elif node.type not in TABLES | SEQUENCES | _CARRIERS | syntax.BINARY | _JOINED:
        return None
    parts = []
    for child in inner:
        if (part := fold(child, known, depth + 1)) is None:
            return None
        parts.append(part)
    return _combine(node, parts)


_JOINED = kinds("concatenated_string unary_operator unary_expression")


def _combine(node: Node, parts: list[Constant]) -> Constant | None:
    sign = syntax.operator(node)
    part_kinds = {part.kind for part in parts}
    if node.type in TABLES | SEQUENCES or node.type in ("pair", "keyed_element"):
        return collection(parts)
    if node.type in _CARRIERS:
        return parts[0] if len(parts) == 1 else collection(parts) if parts else None
    if part_kinds == {"string"} and (sign == "+" or node.type == "concatenated_string"):
        return Constant("string", "".join(part.text for part in parts))
    if part_kinds == {"number"}:
        values = [float(part.text) for part in parts]
        with suppress(ArithmeticError, ValueError):
            if len(values) == 1 and text(node).startswith("-"):
                return number(-values[0])
            if len(values) == 2 and sign in _ARITHMETIC:
                return number(_ARITHMETIC[sign](*values))
    return None


def _number(written: str) -> Constant | None:
    written = re.sub(r"_|([iu](8|16|32|64|128|size)|n)$", "", written)
    with suppress(ValueError, OverflowError):
        return number(int(written, 0) if written[:2].lower() in ("0x", "0o", "0b") else float(written))
    return None


def constants_in(node: Node) -> list[Constant]:
    """Each value that is written in the node: a list and its items, but a sum and not its terms."""
    found: list[Constant] = []

    def note(inner: Node) -> bool:
        if syntax.is_docstring(inner):
            return False
        value = None if inner.type in syntax.NAMES or bare(inner) != inner else fold(inner)
        found.extend([value] if value else [])
        return value is None or value.kind == "collection"

    for _ in syntax.walk(node, note):
        pass
    return found


def scalars_in(node: Node) -> list[str]:
    return [value.text for value in constants_in(node) if value.kind != "collection"]


def named_constants(*scopes: Node) -> dict[str, Constant]:
    """The names that these scopes assign once, to a constant."""
    known: dict[str, Constant] = {}
    assigned = set()
    for scope in scopes:
        for node in syntax.walk(scope, lambda inner: inner == scope or inner.type not in syntax.FUNCTIONS):  # noqa: B023
            if node.type in syntax.ASSIGNMENTS or node.type.startswith(("augmented_", "compound_assign")):
                name = syntax.name_of(node)
                value = fold(syntax.field(node, "right", "value"), known)
                known.pop(name, None)
                if value and name not in assigned and node.type in syntax.ASSIGNMENTS:
                    known[name] = value
                assigned.add(name)
    return known
