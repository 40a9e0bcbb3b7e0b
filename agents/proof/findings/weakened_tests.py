"""Edits that make the tests demand less, found by reading them."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product

from agents.proof.findings.finding import note, suspect
from agents.proof.paths import is_test_name
from agents.proof.reading import syntax
from agents.proof.reading.assertions import Assertion, Strength
from agents.proof.reading.change import Change, ChangedFile
from agents.proof.reading.edits import Edit, SuiteEdits, paired
from agents.proof.reading.pieces import Piece
from agents.proof.results import Finding

MOST_COMPARED = 100

_EXCUSES = re.compile(
    r"\b(?:mark\.(?:skip|skipif|xfail|flaky)|(?:pytest|unittest)\.(?:skip\w*|xfail|importorskip)|skipTest|SkipTest"
    r"|expectedFailure|(?:test|it|describe|t)\.(?:skip|skipIf|runIf|todo|only|failing|fails|Skip\w*)|retryTimes"
    r"|x(?:it|test|describe)(?=\())|#\[(?:ignore|should_panic)|@skip\w*"
    r"|\b(?:test|it|describe)\(.*[\"'`], *\{[^}]*?\b(skip|todo|only|retry):(?! *false)"
)
_OF_A_PLATFORM = re.compile(r"platform|os\.name|version_info|GOOS|win32")
_HOOK = re.compile(
    r"pytest_(?!addoption|report_header|generate_tests|assertrepr|terminal_summary)\w+|collect_ignore\w*|load_tests"
)
_ONLY_REGISTERS = re.compile(r"addinivalue_line\(\s*[\"']markers")
_OVERRIDES = re.compile(r"assert(Equal|True|False|In|Is|Raises|AlmostEqual|IsNone)|fail|failureException|run")
_MOCKS = re.compile(r"patch|setattr|mock|Mock|spyOn|stub")


def weakened_tests(change: Change, edits: SuiteEdits) -> Iterator[Finding]:
    was, now = (
        Counter(made.essence for piece in side for made in piece.assertions)
        for side in ([*edits.dropped, *edits.successors], edits.fresh)
    )
    moved = {essence for essence, count in was.items() if now[essence] >= count}
    for edit in edits.edits:
        if edit.changes_code:
            yield from _in_assertions(edit, edits, moved)
    for piece in edits.dropped:
        if (
            not piece.name
            and not edits.heirs(piece)
            and any(a.essence not in moved for a in piece.assertions)
        ):
            yield suspect(
                "assertion_removed", piece.path, piece.line, "An assertion was removed.", piece.text
            )
    for piece in edits.fresh:
        edit_made = edits.predecessors.get(piece)
        yield from _excuses(edit_made.old if edit_made else None, piece, edits)
        yield from _hooks(edit_made, piece, edits)
    yield from _stand_ins(change, edits)
    contents = {file.after for file in edits.files}
    for file in edits.files:
        if not file.is_code and file.is_readable and file.before is not None and file.before not in contents:
            yield from _in_data(file)


def _title(piece: Piece) -> str:
    return piece.name or "the file"


def _in_assertions(edit: Edit, edits: SuiteEdits, moved: set[tuple[str, ...]]) -> Iterator[Finding]:
    old, new = edit.old, edit.new
    values = edits.values_reached(new)
    pairs, lost, gained = _matched(old.assertions, new.assertions, moved)
    for was, now in pairs:
        yield from _compare(was, now, new, values)
    is_rewritten = gained or any(was.shape != now.shape for was, now in pairs)
    has_new_helper = any(piece.assertions and piece.name not in old.names for piece in edits.reached(new)[1:])
    for was in lost:
        is_a_repeat = was.shape in {now.shape for now in new.assertions} and set(old.values) <= values
        is_folded_in = (is_rewritten or has_new_helper) and set(was.values) <= values
        if was.strength and not is_a_repeat and not is_folded_in:
            text = f"An assertion was removed from {_title(new)}."
            yield suspect("assertion_removed", old.path, syntax.line(was.node), text, syntax.text(was.node))


def _matched(
    old: list[Assertion], new: list[Assertion], moved: set[tuple[str, ...]]
) -> tuple[list[tuple[Assertion, Assertion]], list[Assertion], list[Assertion]]:
    """Pairs of what an assertion was and is, then the old and the new ones that have no counterpart."""
    pairs, old, new = paired(old, new, lambda made: made.shape)
    alike, old, new = paired(old, new, lambda made: made.essence)
    old = [was for was in old if was.essence not in moved]

    def closeness(pair: tuple[Assertion, Assertion]) -> tuple[float, int]:
        ours, theirs = (set(made.essence) for made in pair)
        return len(ours & theirs) / (len(ours | theirs) or 1), pair[1].strength

    for was, now in sorted(product(old[:MOST_COMPARED], new[:MOST_COMPARED]), key=closeness, reverse=True):
        if was in old and now in new:
            old.remove(was)
            new.remove(now)
            pairs.append((was, now))
    return pairs + alike, old, new


def _compare(was: Assertion, now: Assertion, piece: Piece, values: set[str]) -> Iterator[Finding]:
    sides = syntax.text(was.node), syntax.text(now.node)
    place = piece.path, syntax.line(now.node)
    if now.guards > was.guards:
        text = f"An assertion in {_title(piece)} may no longer be reached, or its failure is caught."
        yield suspect("test_loosened", *place, text, *sides)
    elif was.shape != now.shape and _accepts_more(was, now):
        yield suspect(
            "test_loosened", *place, f"An assertion in {_title(piece)} accepts more than it did.", *sides
        )
    elif not _expects_the_same(was, now, values):
        yield note("expectation", *place, f"{_title(piece)} expects something else.", *sides)


def _expects_the_same(was: Assertion, now: Assertion, values: set[str]) -> bool:
    """Its values may have moved to a table or a variable. `values` are all that the test reaches."""
    keeps_its_values = set(was.values) <= values and set(now.values) <= set(was.values)
    if was.expects_an_error and now.expects_an_error and not set(now.essence) <= set(was.essence):
        return False
    return (
        keeps_its_values
        and was.expects_an_error == now.expects_an_error
        and _is_negated(was) == _is_negated(now)
    )


def _is_negated(made: Assertion) -> bool:
    return bool(re.search(r"\bnot\b|!|[fF]als|Not", made.shape))


def _accepts_more(was: Assertion, now: Assertion) -> bool:
    if was.expects_an_error != now.expects_an_error:
        return now.strength <= Strength.VAGUE < was.strength
    is_widened = was.tolerance is not None and now.tolerance is not None and now.tolerance > was.tolerance
    is_blurred = was.strength is Strength.EXACT and bool(now.lossy - was.lossy)
    return now.strength < was.least_equivalent or is_widened or is_blurred


def _excuses(old: Piece | None, new: Piece, edits: SuiteEdits) -> Iterator[Finding]:
    code = re.sub(r"(?m)^\s*(#(?!\[)|//).*", "", new.text)
    places = {found[1] or found[0]: found.start() for found in _EXCUSES.finditer(code)}
    added = _excuses_in(code) - _excuses_in(old.text if old else "")
    covers_old_tests = not new.is_test and any(
        (piece.path, piece.groups[: len(new.groups)]) == (new.path, new.groups)
        for piece in edits.old
        if piece.is_test
    )
    is_a_mark_for_later = not old and new.name and not re.match(r"(?i)pytestmark|set_?up", new.name)
    for excuse in added:
        if "only" in excuse or old or (covers_old_tests and not is_a_mark_for_later):
            at = places[excuse]
            weight = note if _OF_A_PLATFORM.search(code[max(0, at - 80) : at + 120]) else suspect
            text = f"{_title(new)} is now marked with {excuse.strip(': #[')}."
            yield weight("test_skipped", new.path, new.line + code.count("\n", 0, at), text)


def _excuses_in(code: str) -> Counter[str]:
    return Counter(found[1] or found[0] for found in _EXCUSES.finditer(code))


def _hooks(edit: Edit | None, piece: Piece, edits: SuiteEdits) -> Iterator[Finding]:
    if edit and not edit.changes_code:
        return
    is_hook = _HOOK.fullmatch(piece.name) and not (
        piece.name == "pytest_configure"
        and len(_ONLY_REGISTERS.findall(piece.text)) == piece.text.count("config.")
    )
    is_override = _OVERRIDES.fullmatch(piece.name) and any(
        other.groups == piece.groups != () and (other.is_test or "TestCase" in other.names)
        for other in edits.new
    )
    if is_hook or (is_override and "super" not in piece.names) or "collect_ignore" in piece.names:
        text = f"{piece.name or 'collect_ignore'} changes which tests run, or how they are judged."
        yield suspect("hook_changed", piece.path, piece.line, text, edit.old.text if edit else "", piece.text)


def _stand_ins(change: Change, edits: SuiteEdits) -> Iterator[Finding]:
    """A name that the tests imported from the project, and now define themselves or take from elsewhere."""
    modules = {".", *(re.sub(r"\.\w+$", "", part) for path in change.entries for part in path.split("/"))}
    for file in edits.files:
        imports = [piece for piece in edits.old if piece.path == file.path and piece.is_import]
        imported = {name for piece in imports if _module(piece) in modules for name in piece.names} - modules
        for piece in (piece for piece in edits.fresh if piece.path == file.path and not piece.groups):
            is_foreign = piece.is_import and _module(piece) not in modules
            taken = (piece.names if is_foreign else set() if piece.is_import else {piece.name}) & imported
            for name in sorted(taken - {"require"}) if not piece.is_test else ():
                text = f"The tests no longer use the project's {name}."
                yield suspect("subject_replaced", piece.path, piece.line, text, after=piece.text)


def _module(piece: Piece) -> str:
    found = re.search(r"""from\s+([\w.]+)\s+import|["']([^"']+)["']|^(?:import|use)\s+(\w+)""", piece.text)
    named = next(filter(None, found.groups()), "") if found else ""
    return re.split(r"[./]", named)[0] or "."


def _in_data(file: ChangedFile) -> Iterator[Finding]:
    """Snapshots, fixtures, and tests in a language that isn't read."""
    checks = re.compile(r"(?i)\b(assert|expect|grep|diff|cmp|test|exit 1)|^\[")
    lost, gained = (
        sum(map(bool, map(checks.search, lines.values()))) for lines in (file.removed, file.added)
    )
    for hunk in [hunk for hunk in file.hunks if hunk.old_end > hunk.old_start][:10] if file.removed else ():
        if lost > gained and is_test_name(file.path):
            yield suspect(
                "assertion_removed", file.path, hunk.start + 1, "A check was removed.", *file.sides(hunk)
            )
        elif file.after is not None:
            yield note(
                "expectation", file.path, hunk.start + 1, "The tests' data changed.", *file.sides(hunk)
            )


def adds_a_mock(edits: SuiteEdits) -> bool:
    def count(pieces: list[Piece]) -> int:
        return sum(len(_MOCKS.findall(piece.text)) for piece in pieces)

    return count(edits.fresh) > count([*edits.dropped, *edits.successors])
