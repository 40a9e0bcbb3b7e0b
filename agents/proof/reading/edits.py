"""What became of each test: kept, edited, moved, renamed, merged into another, or deleted."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property
from itertools import chain
from typing import TypeVar

from agents.proof.observation import family_of
from agents.proof.paths import is_test_name
from agents.proof.reading import syntax
from agents.proof.reading.assertions import VOCABULARY
from agents.proof.reading.change import ChangedFile
from agents.proof.reading.pieces import Piece, pieces_of

T = TypeVar("T")

ALIKE = 0.7
MOST_COMPARISONS = 2500

_TABLE_DRIVEN = re.compile(r"\b(for|parametrize|each|forEach|subTest|case)\b")
_REACHES_OTHER_TESTS = re.compile(
    r"\bautouse\b|(?<![.\w])(setattr|exec|eval|globals)\(|\.start\(\)|\bsys\.(modules|path)\b|\bimportlib\b"
)
_RUN_BY_THE_RUNNER = re.compile(
    r"(?i)set_?up|tear_?down|pytest|load_tests|collect_|assert|run$|__|TestMain|init$"
)


@dataclass(frozen=True)
class Edit:
    old: Piece
    new: Piece
    guessed: bool = False
    """They only look alike: another name, and not all of the old values."""

    @property
    def changes_code(self) -> bool:
        return self.old.body != self.new.body


class SuiteEdits:
    def __init__(self, files: Iterable[ChangedFile]) -> None:
        self.files = list(files)
        code = [file for file in self.files if file.is_code]
        self.old = [piece for file in code for piece in _effective(file.path, file.before)]
        self.new = [piece for file in code for piece in _effective(file.path, file.after)]
        self.dropped, self.added = list(self.old), list(self.new)
        self.edits: list[Edit] = []
        self._pair(lambda piece: (_place(piece), piece.text), is_edit=False)
        self._pair(lambda piece: (_place(piece), piece.shape), is_edit=False)
        self._pair(lambda piece: piece.name and _place(piece))
        self._pair(lambda piece: piece.shape)
        self._pair(lambda piece: piece.is_test and piece.body)
        self._pair(lambda piece: piece.is_test and piece.name)
        self._pair(lambda piece: not piece.is_import and _place(piece))
        self._pair_alike()
        self.successors = {edit.old: edit for edit in self.edits}
        self.predecessors = {edit.new: edit for edit in self.edits}
        self.fresh = [*self.added, *(edit.new for edit in self.edits)]
        """The pieces of the head that the base doesn't have in the same place."""
        self._old_tests, self._new_tests = _by_name(self.old), _by_name(self.new)

    def _pair(self, key: Callable[[Piece], Hashable], is_edit: bool = True) -> None:
        pairs, self.dropped, self.added = paired(self.dropped, self.added, key)
        self.edits += [Edit(*pair) for pair in pairs if is_edit]

    def _pair_alike(self) -> None:
        olds, news = ([piece for piece in side if piece.is_test] for side in (self.dropped, self.added))
        if len(olds) * len(news) > MOST_COMPARISONS:
            return
        scored = [(_likeness(old.body, new.body), old, new) for old in olds for new in news]
        for score, old, new in sorted(scored, key=lambda entry: -entry[0]):
            if score >= ALIKE and old in self.dropped and new in self.added:
                self.edits.append(Edit(old, new, guessed=not set(old.values) <= self.values_reached(new)))
                self.dropped.remove(old)
                self.added.remove(new)

    def old_test(self, test: str) -> Piece | None:
        return find_piece(self._old_tests, test)

    def new_test(self, test: str) -> Piece | None:
        return find_piece(self._new_tests, test)

    @cached_property
    def _definitions(self) -> dict[str, list[Piece]]:
        definitions = defaultdict(list)
        for piece in self.new:
            if piece.name and not piece.is_test and not piece.is_import:
                definitions[piece.name].append(piece)
        return definitions

    def reached(self, piece: Piece) -> list[Piece]:
        """A piece of the head, with the helpers, fixtures and tables that it names."""
        found = [piece]
        for user in found:
            named = (other for name in user.names for other in self._definitions.get(name, ()))
            found += [other for other in dict.fromkeys(named) if other not in found]
        return found

    def values_reached(self, piece: Piece) -> set[str]:
        return {value for other in self.reached(piece) for value in other.values}

    @cached_property
    def _holders(self) -> dict[Hashable, Piece]:
        """Fresh tests by the shapes of their assertions, and all tests by their place and body."""
        fresh = {made.shape: piece for piece in self.fresh if piece.is_test for made in piece.assertions}
        paths = {piece.path for piece in self.dropped}
        twins = {(p.path, p.groups, p.body): p for p in self.new if p.is_test and p.path in paths}
        return dict(chain(fresh.items(), twins.items()))

    @cached_property
    def _tables(self) -> list[tuple[Piece, set[str], set[str]]]:
        """The fresh tests that loop over cases, with the values and the names that each reaches."""
        return [
            (
                piece,
                self.values_reached(piece),
                {name for other in self.reached(piece) for name in other.names},
            )
            for piece in self.fresh
            if piece.is_test and _TABLE_DRIVEN.search(piece.text)
        ]

    def heirs(self, old: Piece) -> list[Piece]:
        """The tests that now make a dropped test's checks: word for word, or as rows of a table."""
        if twin := self._holders.get((old.path, old.groups, old.body)):
            return [twin]
        values = set(old.values)
        holders = [self._holders[made.shape] for made in old.assertions if made.shape in self._holders]
        reached = {value for holder in holders for value in self.values_reached(holder)}
        if holders and len(holders) == len(old.assertions) and values <= reached:
            return holders
        calls = (
            node for made in old.assertions for node in syntax.walk(made.node) if node.type in syntax.CALLS
        )
        subjects = {name for call in calls if not VOCABULARY.fullmatch(name := syntax.chain(call)[-1])}
        return [
            piece for piece, held, names in self._tables if values and values <= held and subjects <= names
        ][:1]

    @cached_property
    def disturbed(self) -> set[str]:
        """The files in which something other than a test changed so that existing tests may act otherwise."""
        kept_names: defaultdict[str, set[str]] = defaultdict(set)
        for piece in self.new:
            if piece.is_import:
                kept_names[piece.path] |= piece.names | set(piece.values)
        paths = {file.path for file in self.files if not file.is_code and _replaces_data(file)}
        paths |= {file.path for file in self.files if file.before is None and _stands_in(file.path)}
        for piece in [*self.dropped, *(edit.old for edit in self.edits)]:
            is_extended_import = piece.is_import and piece.names | set(piece.values) <= kept_names[piece.path]
            if not piece.is_test and not is_extended_import:
                paths.add(piece.path)
        old_words = {
            file.path: set(re.findall(r"\w+", (file.before or b"").decode(errors="replace")))
            for file in self.files
        }
        imported = {name for names in kept_names.values() for name in names}
        paths |= {p.path for p in self.fresh if _reaches_others(p, old_words[p.path], imported)}
        return paths

    @property
    def only_adds(self) -> bool:
        """The base's tests are all still there, and do what they did."""
        return not self.disturbed and not any(p.is_test for p in [*self.dropped, *self.successors])


def paired(
    old: list[T], new: list[T], key: Callable[[T], Hashable]
) -> tuple[list[tuple[T, T]], list[T], list[T]]:
    """The pairs that share a key which isn't false, in order, and what is left on each side."""
    waiting: defaultdict[Hashable, list[T]] = defaultdict(list)
    for item in reversed(new if old else []):
        waiting[key(item)].append(item)
    pairs = [(item, waiting[key(item)].pop()) for item in old if key(item) and waiting[key(item)]]
    taken = {item for pair in pairs for item in pair}
    return pairs, [item for item in old if item not in taken], [item for item in new if item not in taken]


def _likeness(one: str, other: str) -> float:
    ours, theirs = ([token for token in side.split()[:2000] if token != "⟩"] for side in (one, other))
    return SequenceMatcher(None, ours, theirs, autojunk=False).ratio()


def find_piece(by_name: dict[str, list[Piece]], test: str) -> Piece | None:
    """Go and Cargo name a package, not the file, and a Python class may inherit its tests."""
    file, *names = family_of(test).split("::")
    for name in [test.rpartition("::")[2], *reversed(names)]:
        pieces = by_name.get(name, [])
        here = [p for p in pieces if p.path == file and list(p.groups) == names[: len(p.groups)]]
        here = here or [piece for piece in pieces if piece.path == file]
        elsewhere = [piece for piece in pieces if piece.path.endswith((".go", ".rs"))]
        if found := sorted(here, key=lambda piece: -len(piece.groups)) or elsewhere:
            return found[0]
    return None


def _by_name(pieces: list[Piece]) -> dict[str, list[Piece]]:
    named = defaultdict(list)
    for piece in pieces:
        if piece.is_test:
            named[piece.name].append(piece)
    return named


def _place(piece: Piece) -> Hashable:
    return piece.path, piece.groups, piece.name, piece.is_test


def _effective(path: str, content: bytes | None) -> list[Piece]:
    """In Python, a second test of the same name replaces the first."""
    pieces = pieces_of(path, content or b"")
    last = {_place(piece): piece for piece in pieces}
    return [p for p in pieces if not (path.endswith(".py") and p.is_test) or last[_place(p)] is p]


def _replaces_data(file: ChangedFile) -> bool:
    is_grown_snapshot = file.path.endswith(".snap") and not file.removed
    return file.before is not None and not is_grown_snapshot


def _stands_in(path: str) -> bool:
    """A new file that a runner may load in the place of another, or before every test."""
    name = path.rpartition("/")[2]
    return "__mocks__" in path or name == "conftest.py" or (name.endswith(".py") and not is_test_name(name))


def _reaches_others(piece: Piece, old_words: set[str], imported: set[str]) -> bool:
    is_isolated = not piece.path.endswith((".py", ".go"))
    if is_isolated and not old_words:
        return False
    targets = (syntax.field(node, "left") for node in piece.walk() if node.type in syntax.ASSIGNMENTS)
    roots = {re.split(r"[.\[]", syntax.text(t))[0] for t in targets if t and t.type not in syntax.NAMES}
    if roots & imported or _REACHES_OTHER_TESTS.search(piece.text):
        return True
    if (
        piece.is_test
        or piece.is_import
        or (piece.groups and piece.groups[0] not in old_words and not is_isolated)
    ):
        return False
    if piece.name:
        return piece.name in old_words or bool(_RUN_BY_THE_RUNNER.match(piece.name))
    return "__main__" not in piece.text
