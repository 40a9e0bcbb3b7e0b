"""One view of Python, JavaScript, TypeScript, Go and Rust, over tree-sitter's grammars."""

from collections.abc import Callable, Iterator
from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Node, Parser

_GRAMMARS = {
    ".py": ("python", "language"),
    **dict.fromkeys((".js", ".cjs", ".mjs", ".jsx"), ("javascript", "language")),
    **dict.fromkeys((".ts", ".cts", ".mts"), ("typescript", "language_typescript")),
    ".tsx": ("typescript", "language_tsx"),
    ".go": ("go", "language"),
    ".rs": ("rust", "language"),
}


def kinds(names: str) -> frozenset[str]:
    return frozenset(names.split())


CALLS = kinds("call call_expression new_expression macro_invocation")
MEMBERS = kinds("attribute member_expression selector_expression field_expression scoped_identifier")
NAMES = kinds(
    "identifier property_identifier field_identifier type_identifier shorthand_property_identifier "
    "shorthand_property_identifier_pattern"
)
FUNCTIONS = kinds(
    "function_definition lambda function_declaration function_expression arrow_function method_definition "
    "generator_function_declaration method_declaration func_literal function_item closure_expression"
)
ASSIGNMENTS = kinds(
    "assignment assignment_expression assignment_statement variable_declarator short_var_declaration "
    "var_spec const_spec let_declaration const_item static_item"
)
BINARY = kinds("binary_operator boolean_operator comparison_operator binary_expression")
BRANCHES = kinds("if_statement elif_clause if_expression conditional_expression ternary_expression")
RETURNS = kinds("return_statement return_expression")
IMPORTS = kinds(
    "import_statement import_from_statement future_import_statement import_declaration use_declaration"
)
STRINGS = kinds("string template_string interpreted_string_literal raw_string_literal string_literal")
COMMENTS = kinds("comment line_comment block_comment")
_WRAPPERS = kinds("parenthesized_expression await_expression await literal_element expression_statement")
_PUNCTUATION = kinds("( ) , ;")


def is_code(path: str) -> bool:
    return PurePosixPath(path).suffix in _GRAMMARS


@cache
def _language(suffix: str) -> Language:
    name, function = _GRAMMARS[suffix]
    return Language(getattr(import_module(f"tree_sitter_{name}"), function)())


def parse(path: str, content: bytes) -> Node:
    """Never fails: what can't be parsed becomes error nodes."""
    return Parser(_language(PurePosixPath(path).suffix)).parse(content).root_node


def parse_json(content: bytes) -> Node:
    return parse("data.js", b"(" + content + b")")


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def line(node: Node) -> int:
    return node.start_point[0] + 1


def field(node: Node, *names: str) -> Node | None:
    return next(filter(None, map(node.child_by_field_name, names)), None)


def children(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if child.type not in COMMENTS] if node else []


def walk(node: Node, enter: Callable[[Node], bool] = lambda _: True) -> Iterator[Node]:
    """In the order of the text, without comments."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if enter(node):
            pending += reversed(children(node))


def ancestors(node: Node) -> Iterator[Node]:
    while node.parent:
        node = node.parent
        yield node


def bare(node: Node) -> Node:
    while node.type in _WRAPPERS | {"expression_list"} and len(inner := children(node)) == 1:
        node = inner[0]
    return node


def operator(node: Node) -> str:
    signs = (text(child) for child in node.children if not child.is_named)
    return " ".join(dict.fromkeys(signs)) if node.type in BINARY else ""


def chain(node: Node | None) -> list[str]:
    """`expect(x).not.toBe(1)` is expect, not, toBe."""
    words: list[str] = []
    while node is not None:
        node = bare(node)
        inner = children(node)
        if node.type in MEMBERS and inner:
            words.append(text(inner[-1]))
        elif node.type not in CALLS or not inner:
            words.append(text(node) if node.type in NAMES or node.type == "this" else "")
            break
        node = inner[0]
    return words[::-1]


def arguments(call: Node) -> list[Node]:
    return children(field(call, "arguments"))


def names(node: Node) -> set[str]:
    return {text(inner) for inner in walk(node) if inner.type in NAMES}


def string_content(node: Node) -> str:
    written = text(node).lstrip("rRbBuUfF#").rstrip("#")
    quote = 3 if written[:3] in ('"""', "'''") and len(written) >= 6 else 1
    return written[quote:-quote].replace("\\'", "'").replace('\\"', '"')


def shape(node: Node) -> str:
    """Equal for code that differs only in layout, quotes, comments and docstrings."""
    tokens = []
    pending: list[Node | None] = [node]
    while pending:
        inner = pending.pop()
        if inner is None:
            tokens.append("⟩")
        elif inner.type in COMMENTS or inner.type in _PUNCTUATION or is_docstring(inner):
            continue
        elif inner.type in STRINGS:
            tokens.append(repr(string_content(inner)))
        elif not inner.child_count:
            tokens.append(text(inner))
        else:
            pending += [] if inner.type in ("parenthesized_expression", "formal_parameters") else [None]
            pending += reversed(inner.children)
    return " ".join(tokens)


def is_docstring(node: Node) -> bool:
    return node.type == "expression_statement" and [child.type for child in children(node)] == ["string"]


def name_of(definition: Node) -> str:
    """Of a function, class or assignment. A nameless function has the name that it is assigned to."""
    if definition.type in ("decorated_definition", "export_statement"):
        return "".join(name_of(inner) for inner in children(definition)[-1:])
    if definition.type.endswith("_declaration") and not field(definition, "name"):
        return "".join(name_of(inner) for inner in children(definition)[:1])
    definition = bare(definition)
    named = field(definition, "name", "left", "pattern")
    if not named and definition.type in FUNCTIONS and definition.parent:
        named = field(definition.parent, "name", "left", "key")
    return string_content(named) if named and named.type in STRINGS else "".join(chain(named)[-1:])
