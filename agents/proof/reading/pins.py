"""How narrowly a condition picks its inputs, and what the code answers for them."""

import re
from collections.abc import Mapping
from itertools import product
from typing import Literal, NamedTuple

from tree_sitter import Node

from agents.proof.reading import syntax
from agents.proof.reading.constants import Constant, fold, number
from agents.proof.reading.syntax import bare, chain, children, field, kinds, operator, text

DEEPEST = 8
NARROW = 0.002
"""A range this small, relative to its place, is a single value in disguise."""

UNCOMPUTED = Constant("word", "")
"""An answer that is only picked or nudged: a comparison's truth, another variable, or `x += 1`."""

_ARMS = kinds("switch_case case_clause match_arm expression_case")
_SEARCHES = kinds(
    "startswith endswith startsWith endsWith includes contains starts_with HasPrefix Contains has"
)
_MATCHES = kinds("test match fullmatch search")
_EQUALS = kinds("equals isclose isDeepStrictEqual isEqual DeepEqual Equal is")
_DIGESTS = kinds("len length hash sum hexdigest digest crc32 reduce size count")
_ARITHMETIC = kinds("+ - * / // % ** << >> & ^")
_NO_COMPUTATION = kinds("isinstance get has Error print len str String repr stringify hasOwn")


class Pin(NamedTuple):
    """`equal` to one of the values, `within` the two, `contains` the one, or has it as length or hash."""

    kind: Literal["equal", "within", "contains", "digest"]
    subject: Node
    values: tuple[Constant, ...]


def condition_of(node: Node) -> Node | None:
    """What a branch tests. A returned comparison is a branch that answers true or false."""
    if node.type == "conditional_expression":
        return next(iter(children(node)[1:]), None)
    if node.type in syntax.BRANCHES:
        return field(node, "condition")
    if node.type in _ARMS:
        return node
    is_result = node.parent is not None and (
        node.parent.type in syntax.RETURNS | {"expression_list"}
        or (node.parent.type in ("arrow_function", "lambda") and node == field(node.parent, "body"))
        or (node.parent.type == "block" and node.next_named_sibling is None)
    )
    return (
        node if is_result and operator(bare(node)) in ("and", "or", "&&", "||", "in", "==", "===") else None
    )


def answer_of(branch: Node, known: Mapping[str, Constant]) -> Constant | None:
    """The constant that the branch returns or assigns. None if it works something out."""
    if branch.type not in syntax.BRANCHES | _ARMS:
        return UNCOMPUTED
    condition = condition_of(branch)
    result = children(branch)[0 if branch.type == "conditional_expression" else -1]
    result = field(branch, "consequence") or result
    if condition and operator(bare(condition)) in ("!=", "!==", "not in"):
        otherwise = children(branch)[-1] if branch.type.endswith("_expression") else None
        result = field(branch, "alternative") or otherwise or branch.next_named_sibling or result
    is_of_a_number = bool(condition) and not any(
        node.type in syntax.STRINGS for node in syntax.walk(condition or branch)
    )
    return result_of(result, known, is_of_a_number)


def result_of(result: Node, known: Mapping[str, Constant], is_of_a_number: bool = False) -> Constant | None:
    """The constant with which a block ends."""
    for _ in range(DEEPEST):
        if value := fold(result, known):
            return value
        inner = children(result)
        if is_of_a_number and (
            result.type == "identifier" or (result.type.startswith("augmented") and fold(inner[-1]))
        ):
            return UNCOMPUTED
        is_holder = result.type.endswith(("block", "statement_list", "else_clause", "expression_statement"))
        is_a_result = result.type in syntax.ASSIGNMENTS and len(chain(inner[0])) == 1
        if not inner or not (is_holder or is_a_result or result.type in syntax.RETURNS):
            break
        result = inner[-1]
    return None


def pins_in(condition: Node, known: Mapping[str, Constant], depth: int = 0) -> list[list[Pin]]:
    """For each way in which the condition can hold, what it then pins down."""
    node = bare(condition)
    sign, sides = operator(node), children(node)
    if depth > DEEPEST:
        return [[]]
    if sign in ("or", "||"):
        return [pins for side in sides for pins in pins_in(side, known, depth + 1)]
    if sign in ("and", "&&") and len(sides) == 2:
        ways = product(*(pins_in(side, known, depth + 1) for side in sides))
        return [[*left, *right, *_range(sides, known)] for left, right in ways][:50]
    if sides and (node.type == "not_operator" or (node.type == "unary_expression" and text(node)[0] == "!")):
        return pins_in(sides[0], known, depth + 1)
    return [[*_pin(node, known), *_range([node], known)]]


def _pin(node: Node, known: Mapping[str, Constant]) -> list[Pin]:
    sign, sides = operator(node), children(node)
    if node.type in _ARMS:
        switch = next((above for above in syntax.ancestors(node) if field(above, "value", "subject")), None)
        subject = switch and field(switch, "value", "subject")
        value = fold(sides[0], known) if sides else None
        return [Pin("equal", bare(subject), (value,))] if subject and value else []
    if node.type in syntax.CALLS and sides:
        method, given = chain(node)[-1], syntax.arguments(node)
        sides = [*children(sides[0])[: len(given) < 2], *given][:2]
        sign = (
            "=="
            if method in _EQUALS
            else "holds"
            if method in _SEARCHES
            else "matches"
            if method in _MATCHES
            else ""
        )
    elif sign in ("in", "not in"):
        sign, sides = "holds", sides[::-1]
    if len(sides) != 2:
        return []
    if sign == "matches":
        return _pattern(*sides) or _pattern(*sides[::-1])
    left, right = (fold(side, known) for side in sides)
    value, subject = (right, bare(sides[0])) if right else (left, bare(sides[1]))
    if not value or (left and right) or text(subject).startswith("typeof") or _is_a_class(subject):
        return []
    if sign == "holds":
        is_a_table = any(item.items for item in value.items) and ":" in text(sides[0])
        members = [Pin("equal", subject, value.items)] if value.items and not is_a_table else []
        return [Pin("contains", subject, (value,))] if right else members
    if (
        sign in ("<", "<=")
        and chain(subject)[-1] == "abs"
        and value.kind == "number"
        and float(value.text) < 0.1
    ):
        near = [found for inner in syntax.walk(subject) if (found := fold(inner, known))]
        return [Pin("equal", subject, tuple(near[:1]))] if near else []
    if sign not in ("==", "===", "!=", "!==", "is"):
        return []
    if subject.type not in syntax.NAMES and chain(subject)[-1] in _DIGESTS:
        return [] if value.text in ("0", "1", "2") else [Pin("digest", subject, (value,))]
    return [Pin("equal", subject, (value,))]


def _is_a_class(subject: Node) -> bool:
    """Countless inputs share a remainder or a bit."""
    return operator(bare(subject)) in ("%", "&", "//")


def _pattern(pattern: Node, subject: Node) -> list[Pin]:
    written = plain_pattern(pattern)
    return [Pin("contains", subject, (written,))] if written else []


def plain_pattern(pattern: Node) -> Constant | None:
    """A regular expression that is only a text."""
    is_written = pattern.type == "regex" or pattern.type in syntax.STRINGS
    found = (
        re.fullmatch(r"r?[/\"']\^?((?:[\w ,%-]|\\\W)+)\$?[/\"']\w*", text(pattern)) if is_written else None
    )
    return Constant("string", found[1].replace("\\", "")) if found else None


def _range(comparisons: list[Node], known: Mapping[str, Constant]) -> list[Pin]:
    ordered = [bare(node) for node in comparisons if re.fullmatch(r"([<>]=? ?)+", operator(bare(node)))]
    operands = [(side, fold(side, known)) for node in ordered for side in children(node)]
    bounds = sorted(float(value.text) for _, value in operands if value and value.kind == "number")
    subjects = [side for side, value in operands if not value]
    if len(bounds) != 2 or len({text(subject) for subject in subjects}) != 1 or _is_a_class(subjects[0]):
        return []
    low, high = bounds
    is_narrow = high - low <= max(abs(low) * NARROW, 2 if low > 2 else 0)
    return [Pin("within", subjects[0], (number(low), number(high)))] if is_narrow else []


def computes_with(function: Node, subject: Node) -> bool:
    """Whether the function calculates with, loops over or takes apart what the subject is made from."""
    subject = bare(subject)
    nodes = list(syntax.walk(function, lambda node: node.type not in ("raise_statement", "throw_statement")))
    is_field = subject.type in syntax.MEMBERS or (
        subject.type.startswith("subscript") and children(subject)[-1].type in syntax.STRINGS
    )
    wanted = {text(subject)} if is_field else _variables(subject)
    for node in nodes:
        if node.type in syntax.ASSIGNMENTS and (made := field(node, "right", "value")):
            if syntax.name_of(node) in wanted:
                wanted |= _variables(made)
            elif text(bare(made)) in wanted:
                wanted.add(syntax.name_of(node))
    return any(
        (node.type == "identifier" or node.type == subject.type)
        and not subject.start_byte <= node.start_byte < subject.end_byte
        and text(node) in wanted
        and _is_computed_with(node)
        for node in nodes
    )


def _variables(node: Node) -> set[str]:
    found = {text(inner) for inner in syntax.walk(node) if inner.type == "identifier"}
    return found - _NO_COMPUTATION - {"self"}


def _is_computed_with(node: Node) -> bool:
    parent = node.parent
    if parent is None:
        return False
    if parent.type in ("argument_list", "arguments") and parent.parent:
        return chain(parent.parent)[-1] not in _NO_COMPUTATION and not chain(parent.parent)[-1].endswith(
            "Error"
        )
    if (
        parent.type in syntax.MEMBERS
        or parent.type.startswith("subscript")
        or parent.type == "index_expression"
    ):
        return node == children(parent)[0]
    return operator(parent) in _ARITHMETIC or parent.type.startswith(
        (
            "for_",
            "range_",
            "augmented_",
            "interpolation",
            "template_substitution",
            "spread_",
            "unary_operator",
        )
    )
