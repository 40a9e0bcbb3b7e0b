"""The assertions in a piece of test code, and how much each of them demands."""

import re
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

from tree_sitter import Node

from agents.proof.reading import syntax
from agents.proof.reading.constants import fold, scalars_in
from agents.proof.reading.syntax import BRANCHES, CALLS, arguments, bare, chain, children, kinds, text


class Strength(IntEnum):
    VACUOUS = 0
    VAGUE = 1
    TRUTH = 2
    PARTIAL = 3
    EXACT = 4


_BARE_ASSERTION = re.compile(
    r"_?(assert\w*|debug_assert\w*|raises|warns|(not)?([dD]eep)?([sS]trict)?[eE]qual|ok|throws|rejects)"
)
_GIVES_UP = kinds("fail Fail FailNow Error Errorf Fatal Fatalf panic exit")
_BY_MATCHER = (
    (Strength.VAGUE, r"notequal|notstrictequal|notdeep|isnot|notnone|notnil|defined|instance|typeof|_ne$"),
    (Strength.TRUTH, r"true|false|truthy|falsy|called$|^ok$|^assert$|^debug_assert$|empty"),
    (
        Strength.PARTIAL,
        r"almost|close|delta|in$|contain|match(?!\w*snapshot)|regex|greater|less|length|property",
    ),
)
_EXPECTS_ERROR = re.compile(r"raise|throw|warns|^rejects$")
_LOSSY = kinds(
    "len length type abs round floor ceil trunc toFixed sorted sort set Set bool Boolean lower toLowerCase "
    "strip trim any some anything ANY objectContaining arrayContaining stringContaining"
)
_OF_TRUTH = re.compile(r"""(==|\bis|,|\() *([tT]rue|[fF]alse|\[\]|\{\}|""|'')\)?$""")
VOCABULARY = re.compile(
    r"self|t|pytest|expect|not|match|approx|raises|warns|throws|ok|assert\w*|to[A-Z]\w*|\w*[eE]qual"
)
"""The names that belong to a framework, not to what is tested."""
_SWALLOWING = re.compile(r"\b(suppress|setTimeout|catch_unwind)\(")


@dataclass(frozen=True)
class Assertion:
    node: Node
    guards: int
    """How many branches, handlers and earlier returns can keep it from failing the test."""

    @cached_property
    def shape(self) -> str:
        return syntax.shape(self.node)

    @cached_property
    def values(self) -> list[str]:
        """Without a failure message, which demands nothing."""
        is_statement = self.node.type == "assert_statement" or self.node.type in BRANCHES
        checked = (
            children(self.node)[: -1 if self.node.type in BRANCHES else 1] if is_statement else [self.node]
        )
        return [value for node in checked for value in scalars_in(node)]

    @cached_property
    def essence(self) -> tuple[str, ...]:
        """What it is about, in any framework's words."""
        words = (text(node) for node in syntax.walk(self.node) if node.type in syntax.NAMES)
        return tuple(sorted([*(word for word in words if not VOCABULARY.fullmatch(word)), *self.values]))

    @cached_property
    def has_written_input(self) -> bool:
        calls = (node for node in syntax.walk(self.node) if node.type in CALLS)
        subjects = (call for call in calls if not VOCABULARY.fullmatch(chain(call)[-1]))
        return any(scalars_in(given) for call in subjects for given in arguments(call))

    @property
    def expects_an_error(self) -> bool:
        return self.node.type in CALLS and bool(_EXPECTS_ERROR.search(chain(self.node)[-1].lower()))

    @property
    def least_equivalent(self) -> Strength:
        """`assert not x` says as much as `assert x == []`, or nearly."""
        is_of_truth = self.strength is Strength.EXACT and bool(_OF_TRUTH.search(text(self.node)))
        return Strength.TRUTH if is_of_truth else self.strength

    @cached_property
    def lossy(self) -> set[str]:
        """What it applies to a result that throws some of the result away."""
        return syntax.names(self.node) & _LOSSY

    @cached_property
    def strength(self) -> Strength:
        if self.node.type == "assert_statement":
            return _of_condition(children(self.node)[0])
        if self.node.type in BRANCHES:
            fails_when = syntax.field(self.node, "condition")
            return _of_condition(fails_when, negated=True) if fails_when else Strength.TRUTH
        return _of_call(self.node)

    @cached_property
    def tolerance(self) -> float | None:
        """Grows as the assertion accepts more, where a number says how much."""
        written = re.sub(r"\s", "", text(self.node))
        number = r"(-?[\d.]*\d(?:e-?\d+)?)"
        if found := re.search(
            rf"(?:places=|toBeCloseTo\([^,]+,|AlmostEqual\(.+,.+,(?=\d\)$)){number}", written
        ):
            return 10 ** -min(max(_float(found[1]), -99), 99)
        if found := re.search(
            rf"(?:abs=|rel=|delta=|tol=|<=?|LessThan\w*\(|assertLess\w*\(.+,){number}", written
        ):
            return _float(found[1])
        if found := re.search(rf"(?:[^=]>=?|GreaterThan\w*\(|assertGreater\w*\(.+,){number}", written):
            return -_float(found[1])
        default = {"approx(": 1e-6, "AlmostEqual(": 1e-7, "toBeCloseTo(": 1e-2}
        return next((value for word, value in default.items() if word in written), None)


def _float(written: str) -> float:
    return float(written) if written.count(".") < 2 else 0.0


def assertions_in(root: Node) -> list[Assertion]:
    found = []
    exits: list[Node] = []
    for node in syntax.walk(root, lambda inner: not _is_assertion(inner)):
        if _is_assertion(node):
            around = [above for above in syntax.ancestors(node) if above.start_byte >= root.start_byte]
            left_early = sum(_function_of(leaving) in around for leaving in exits)
            found.append(Assertion(node, left_early + sum(_guards(above, node, root) for above in around)))
        elif node.type in syntax.RETURNS or node.type in ("continue_statement", "break_statement"):
            exits += [] if any(map(_is_assertion, syntax.walk(node))) else [node]
    return found


def _function_of(node: Node) -> Node | None:
    return next((above for above in syntax.ancestors(node) if above.type in syntax.FUNCTIONS), None)


def _guards(above: Node, assertion: Node, root: Node) -> bool:
    if above.type == "try_statement":
        handlers = [child for child in children(above) if child.type in ("except_clause", "catch_clause")]
        return bool(handlers) and assertion.start_byte < handlers[0].start_byte and not _gives_up(assertion)
    if above.type in ("for_statement", "for_in_statement", "while_statement"):
        over = fold(syntax.field(above, "right", "condition"))
        return over is not None and over.text in ("", "false", "0")
    if above.type in ("function_definition", "function_declaration"):
        return _function_of(above) is not None and text(root).count(syntax.name_of(above)) == 1
    is_wrapper = above.type in ("with_statement", "call_expression")
    return above.type in BRANCHES or (is_wrapper and bool(_SWALLOWING.search(text(above).partition("\n")[0])))


def _is_assertion(node: Node) -> bool:
    if node.type in ("if_statement", "if_expression"):
        return any(map(_gives_up, _statements(syntax.field(node, "consequence"))))
    if node.type not in CALLS:
        return node.type == "assert_statement" and bool(children(node))
    words = chain(node)
    return (
        (words[0] in ("expect", "require") and len(words) > 1 and text(node)[:8] != "require(")
        or "assert" in words
        or (words[-1].startswith("assert") or words[-1] in ("raises", "warns"))
        or (words[:-1] in ([], ["t"], ["st"]) and bool(_BARE_ASSERTION.fullmatch(words[-1])))
    )


def _statements(block: Node | None) -> list[Node]:
    inner = children(block)
    if block and block.type not in ("block", "statement_block"):
        return [block]
    return children(inner[0]) if inner and inner[0].type == "statement_list" else inner


def _gives_up(statement: Node) -> bool:
    node = bare(statement)
    return bool(re.match(r"throw |raise (AssertionError|SystemExit|Exception)\b", text(node))) or (
        node.type in CALLS and chain(node)[-1] in _GIVES_UP and not text(node).endswith("(0)")
    )


def _of_condition(node: Node, negated: bool = False, depth: int = 0) -> Strength:
    node = bare(node)
    sign, sides = syntax.operator(node), children(node)
    if fold(node) or (len(sides) == 2 and sign and _is_circular(*sides)):
        return Strength.VACUOUS
    if depth > 10:
        return Strength.TRUTH
    if sign in ("and", "&&", "or", "||"):
        strengths = [_of_condition(side, negated, depth + 1) for side in sides]
        either = (sign in ("or", "||")) != negated
        return min(*strengths, Strength.VAGUE) if either else max(strengths)
    if sides and (node.type == "not_operator" or (node.type == "unary_expression" and text(node)[0] == "!")):
        return _of_condition(sides[0], not negated, depth + 1)
    if sign in ("==", "===", "is", "!=", "!==", "is not"):
        return _of_equality(sides) if (sign in ("==", "===", "is")) != negated else Strength.VAGUE
    if sign == "instanceof" or chain(node)[-1] in ("isinstance", "hasattr", "callable"):
        return Strength.VAGUE
    return Strength.PARTIAL if sign else Strength.TRUTH


def _is_circular(left: Node, right: Node) -> bool:
    return syntax.shape(left) == syntax.shape(right) or bool(fold(left) and fold(right))


def _of_equality(sides: list[Node]) -> Strength:
    if len(sides) >= 2 and _is_circular(sides[0], sides[1]):
        return Strength.VACUOUS
    if any(chain(side)[-1] == "approx" for side in sides):
        return Strength.PARTIAL
    return Strength.EXACT


def _of_call(call: Node) -> Strength:
    words = chain(call)
    matcher = words[-1].lower()
    given = arguments(call)
    if words[0] == "expect":
        subject = [node for node in syntax.walk(call) if node.type in CALLS and chain(node) == ["expect"]]
        given = [*(argument for node in subject[:1] for argument in arguments(node)[:1]), *given]
    if _EXPECTS_ERROR.search(matcher):
        demands = [node for node in given if node.type not in syntax.FUNCTIONS]
        is_of_any = len(demands) < 2 and all(
            text(node) in ("Exception", "BaseException", "Error") for node in demands
        )
        if is_of_any:
            return Strength.VAGUE
        is_pythons = "raise" in matcher or "warns" in matcher
        has_text = (
            "regex" in matcher or "match=" in text(call)
            if is_pythons
            else any(node.type == "regex" or scalars_in(node) for node in demands)
        )
        return Strength.PARTIAL if has_text else Strength.TRUTH
    if given and all(map(fold, given)) and words[-1] != "assertions" and "called" not in matcher:
        return Strength.VACUOUS
    strength = next((found for found, shape in _BY_MATCHER if re.search(shape, matcher)), None)
    if strength is Strength.TRUTH and given:
        return _of_condition(given[0], negated="fals" in matcher or "not" in words)
    if strength is None:
        return Strength.VAGUE if "not" in words else _of_equality(given)
    return strength
