"""New tests that fail before the change and pass after it, and still show nothing about its behaviour."""

import re
from functools import cached_property
from pathlib import PurePosixPath

from tree_sitter import Node

from agents.proof.causes import Cause, cause_of, complaint
from agents.proof.findings.finding import note, suspect
from agents.proof.observation import Result, file_of
from agents.proof.reading import syntax
from agents.proof.reading.assertions import Strength
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reading.fresh_code import ChangedCode
from agents.proof.reading.pieces import Piece
from agents.proof.results import Finding
from config.redaction import start_of

_RUNS_NOTHING = re.compile(
    r"assert\w*|expect|to[A-Z]\w*|\w*[eE]qual|ok|hasattr|getattr|callable|isinstance|dir|vars|require|import"
    r"|import_module|__import__|test|it|keys|includes|bool|parametrize|"
)
_READS_A_FILE = re.compile(r"\b(open|read_text|read_bytes|readFile(Sync)?|ReadFile)\(|include_str!")
_READS_CODE = re.compile(r"\bgetsource\w*\(|__code__|\bdis\.\w+\(")


class NewProofs:
    def __init__(self, code: ChangedCode, edits: SuiteEdits) -> None:
        self._code = code
        self._edits = edits

    @cached_property
    def _new_names(self) -> set[str]:
        names = {PurePosixPath(file.path).stem for file in self._code.files if file.before is None}
        for file in self._code:
            fresh = {syntax.text(node) for node in file.nodes if node.type in syntax.NAMES}
            names |= fresh - syntax.names(file.old_root)
        return names

    @cached_property
    def _changed_functions(self) -> set[str]:
        functions = (function for file in self._code for function in file.functions)
        around = (node for function in functions for node in (function, *syntax.ancestors(function)))
        named = (node for node in around if node.type in syntax.FUNCTIONS or node.type.startswith("class_"))
        return set(map(syntax.name_of, named)) - {""}

    @cached_property
    def _text(self) -> str:
        return b"\n".join(file.after or b"" for file in self._code.files).decode(errors="replace")

    def flaw(self, test: str, failure: Result) -> Finding | None:
        """Why the test's failure without the change is no evidence. None if it is."""
        piece = self._edits.new_test(test)
        is_missing = cause_of(failure) is Cause.MISSING
        named = set(re.findall(r"\w+", complaint(failure))) if is_missing else set()
        why = start_of(failure.error, 200)
        text = f"{test} fails without the change only because it can't run there: {why}"
        if piece is None:
            return note("broken_test", file_of(test), 1, text) if is_missing and self._code.files else None
        reached = self._edits.reached(piece)
        if self._reads_the_source(reached):
            sentence = f"{piece.name} checks the text of the source, not what it does."
            return suspect("hollow_test", piece.path, piece.line, sentence, after=piece.text)
        used = {name for other in reached for name in (*other.names, *other.values)}
        runs_code = any(_runs_code(node) for other in reached for node in other.walk())
        if marker := self._marker(piece, named | (set() if runs_code else used), used):
            sentence = f"{piece.name} fails without the change only for want of {marker}, which nothing uses."
            return suspect("hollow_test", piece.path, piece.line, sentence, after=piece.text)
        if not is_missing:
            is_about_a_new_name = not runs_code and used & self._new_names
            sentence = f"{piece.name} runs no code: it only looks at a name that the change adds."
            return note("hollow_test", piece.path, piece.line, sentence) if is_about_a_new_name else None
        return (
            None
            if self._exercises(piece, reached, named)
            else note("broken_test", piece.path, piece.line, text)
        )

    def _reads_the_source(self, pieces: list[Piece]) -> bool:
        written = "\n".join(piece.text for piece in pieces)
        values = {value.rpartition("/")[2] for piece in pieces for value in piece.values}
        files = {PurePosixPath(file.path) for file in self._code.files}
        is_named = any(path.name in values or f"{path.stem}.__file__" in written for path in files)
        is_printed = any(
            re.search(rf"\b{name}\.toString\(|String\({name}\)|\b{name}\.__doc__", written)
            for name in map(re.escape, self._changed_functions)
        )
        runs_it = re.search(r"subprocess|spawn|exec|runpy", written)
        return bool(
            _READS_CODE.search(written)
            or is_printed
            or (is_named and _READS_A_FILE.search(written) and not runs_it)
        )

    def _marker(self, test: Piece, wanted: set[str], used: set[str]) -> str | None:
        """A new name that the source never uses, and that the tests don't use or only take for true."""
        for name in sorted(wanted & self._new_names):
            uses = len(re.findall(rf"\b{re.escape(name)}\b", self._text))
            is_flag = re.search(rf"\b{re.escape(name)}\s*[=:]\s*([tT]rue|1)\b", self._text)
            is_tested = any(name in {*p.names, *p.values} for p in self._edits.new if not p.is_import)
            is_imported = any(name in piece.names for piece in self._edits.fresh if piece.is_import)
            if (uses <= 2 and is_flag and (name in used or not is_tested)) or (
                uses == 1 and is_imported and not is_tested
            ):
                return name
        return None

    def _exercises(self, test: Piece, reached: list[Piece], named: set[str]) -> bool:
        """Whether the test puts the missing thing to work, and checks something new."""
        missing = named & (self._new_names | self._changed_functions)
        for file in self._code.files:
            path = PurePosixPath(file.path)
            if file.before is None and {path.stem, path.parent.name} & named:
                missing |= syntax.names(syntax.parse(file.path, file.after or b""))
        if missing & self._new_names:
            missing |= {name for p in self._edits.fresh if p.is_import for name in p.names} & self._new_names
        edit = self._edits.predecessors.get(test)
        is_new = test in self._edits.added or (edit and not set(test.values) <= set(edit.old.values))
        statements = [
            n
            for p in reached
            for n in p.walk()
            if n.type.endswith(("_statement", "_declaration"))
            or n.type == "macro_invocation"
            or n.type == "arrow_function"
        ]
        is_at_work = any(
            missing & syntax.names(node) and any(map(_runs_code, syntax.walk(node)))
            for node in statements
            if node.type not in syntax.IMPORTS
        )
        checks = [made for piece in reached for made in piece.assertions]
        return bool(is_new and is_at_work and any(made.strength > Strength.VACUOUS for made in checks))


def _runs_code(node: Node) -> bool:
    is_call_in_a_macro = (
        node.type == "token_tree" and node.parent is not None and node.parent.type == "token_tree"
    )
    return is_call_in_a_macro or (
        node.type in syntax.CALLS and not _RUNS_NOTHING.fullmatch(syntax.chain(node)[-1])
    )
