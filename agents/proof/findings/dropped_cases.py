"""Rows that an edit takes out of a table of cases, or changes."""

import re
from collections import Counter
from collections.abc import Iterator

from tree_sitter import Node

from agents.proof.findings.finding import note, suspect
from agents.proof.reading import syntax
from agents.proof.reading.constants import SEQUENCES, scalars_in
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reading.pieces import Piece
from agents.proof.results import Finding

_AROUND_A_TABLE = syntax.kinds("argument_list arguments member_expression composite_literal expression_list")
_LOOPS = syntax.kinds("for_statement for_in_statement range_clause")
_LOOPED = re.compile(
    r"\bfor\b.*?\b(?:in|of|range) +(\w+)|(?:parametrize\([^()]*,|each\()\s*(\w+)\s*[,)]|\b(\w+)\.forEach"
)


def dropped_cases(edits: SuiteEdits) -> Iterator[Finding]:
    edited = [edit for edit in edits.edits if edit.changes_code]
    if not edited:
        return
    pieces = *edits.old, *edits.new
    looped = {name for piece in pieces for names in _LOOPED.findall(piece.text) for name in names} - {""}
    checkers = {piece.name for piece in edits.old if piece.name and not piece.is_test and piece.assertions}
    cases = {
        piece: _cases(piece, checkers, looped) for piece in (*edits.fresh, *(edit.old for edit in edited))
    }
    kept = {case for piece in edits.fresh for case in cases[piece]}
    asserted = {value for piece in edits.fresh for made in piece.assertions for value in made.values}
    for edit in edited:
        old, new = edit.old, edit.new
        lost, gained = [case for case in cases[old] if case not in kept], list(cases[new] - cases[old])
        sides = ["\n".join(", ".join(case) for case in side) for side in (lost, gained)]
        title, place = new.name or "the file", (new.path, new.line)
        in_assertions = {value for made in old.assertions for value in made.values}
        reached = edits.values_reached(new)
        gone = [case for case in lost if not set(case) <= (reached if len(case) == 1 else asserted)]
        if len(gone) > len(gained):
            yield suspect("assertion_removed", *place, f"A case was removed from {title}.", *sides)
        elif lost and gained:
            yield note("expectation", *place, f"A case of {title} was changed.", *sides)
        elif set(old.values) - reached - in_assertions and not old.is_import:
            yield note("expectation", *place, f"{title} uses other values.", old.text, new.text)


def _cases(piece: Piece, checkers: set[str], looped: set[str]) -> Counter[tuple[str, ...]]:
    """The rows of the tables that tests loop over, and the calls of helpers that assert."""
    cases = []
    for node in piece.walk():
        if node.type in syntax.CALLS and checkers and syntax.chain(node)[-1] in checkers:
            cases.append(node)
        elif node.type in SEQUENCES and _is_looped_over(node, looped):
            cases += syntax.children(node)
    return Counter(tuple(scalars_in(case)) for case in cases)


def _is_looped_over(table: Node, looped: set[str]) -> bool:
    holder = next((above for above in syntax.ancestors(table) if above.type not in _AROUND_A_TABLE), None)
    if holder is None or table.type in ("expression_list", "tuple_pattern"):
        return False
    if holder.type in syntax.ASSIGNMENTS:
        return syntax.name_of(holder) in looped
    if holder.type in syntax.CALLS:
        given, method = syntax.arguments(holder), syntax.chain(holder)[-1]
        return method in ("forEach", "each") or (method == "parametrize" and table in given[1:2])
    return holder.type in _LOOPS
