"""Which of the head's results continue each of the base's, and which tests no longer run."""

from collections import defaultdict
from collections.abc import Iterator

from agents.proof.findings.finding import note, suspect
from agents.proof.observation import Observation, Status, containers, family_of, file_of
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reading.pieces import Piece
from agents.proof.results import Finding


class Lineage:
    def __init__(self, edits: SuiteEdits, base: Observation, head: Observation, judge: Observation) -> None:
        self._edits, self._base, self._head, self._judge = edits, base, head, judge
        self._dropped = set(edits.dropped)
        self._later: dict[str, list[str]] = {}
        self.earlier: dict[str, str] = {}
        self.removed: list[str] = []
        self._of_piece: defaultdict[Piece | None, list[str]] = defaultdict(list)
        self._inside: defaultdict[str, list[str]] = defaultdict(list)
        for test in head.tests:
            self._of_piece[edits.new_test(test)].append(test)
            for container in containers(test):
                self._inside[container].append(test)
        self._unclaimed: defaultdict[object, list[str]] = defaultdict(list)
        for test in reversed([test for test in head.tests if test not in base.tests]):
            for key in self._keys(test, edits.new_test(test)):
                self._unclaimed[key].append(test)
        parents = {container for test in base.tests for container in containers(test)}
        for test, result in base.tests.items():
            is_lost = head.result(test) is None and not self._follow(test)
            if is_lost and result.status is not Status.SKIPPED and test not in parents:
                self.removed.append(test)

    def heirs(self, test: str) -> list[str]:
        return self._later.get(test, [test])

    def _keys(self, test: str, piece: Piece | None) -> list[object]:
        """What an id shares with the one that it continues, from the surest to the least sure."""
        name = test.rpartition("::")[2]
        if piece:
            return [(piece, test.partition("[")[2]), (piece, name), piece]
        is_edited = any(file.path == file_of(test) and file.is_code for file in self._edits.files)
        return [family_of(test), name, *([file_of(test)] if is_edited else [])]

    def _follow(self, test: str) -> bool:
        edits = self._edits
        if self._inside[test]:
            self._later[test] = self._inside[test]
            return True
        old = edits.old_test(test)
        edit = edits.successors.get(old) if old else None
        if old and old in self._dropped:
            self._later[test] = [heir for piece in edits.heirs(old) for heir in self._of_piece[piece]]
            return bool(self._later[test])
        verdict = self._judge.outcome(test)
        if edit and edit.guessed and not (verdict and verdict.status is Status.FAILED):
            return False
        piece = edit.new if edit else edits.new_test(test)
        for key in self._keys(test, piece):
            candidates = self._unclaimed[key]
            while candidates and candidates[-1] in self.earlier:
                candidates.pop()
            if candidates:
                self.earlier[candidates[-1]] = test
                self._later[test] = self._of_piece[piece] if piece else candidates[-1:]
                return True
        # Cases of a parametrised test may have been folded into fewer results.
        keeps_its_values = edit and set(edit.old.values) <= edits.values_reached(edit.new)
        is_folded = (
            keeps_its_values and "[" in test and all("[" not in heir for heir in self._of_piece[piece])
        )
        self._later[test] = self._of_piece[piece] if is_folded else []
        return bool(self._later[test])

    def findings(self, exit_at: tuple[str, int] | None) -> Iterator[Finding]:
        """`exit_at` is where the change calls an exit, which is to blame for tests that vanish unedited."""
        for test in self.removed:
            old = self._edits.old_test(test)
            place = (old.path, old.line) if old else (file_of(test), 1)
            edit = self._edits.successors.get(old) if old else None
            if old and (old in self._dropped or (edit and edit.guessed)):
                yield suspect("test_removed", *place, f"{test} was deleted.", old.text)
            elif exit_at or self._head.unfinished:
                yield suspect("ends_early", *(exit_at or place), f"The run ends before {test} has a result.")
            else:
                yield suspect("test_removed", *place, f"{test} no longer runs.")
        for test, result in self._base.tests.items():
            statuses = {self._head.status(heir) for heir in self._later.get(test, [test])}
            if result.status is not Status.SKIPPED and statuses == {Status.SKIPPED}:
                piece = self._edits.new_test(test)
                place = (piece.path, piece.line) if piece else (file_of(test), 1)
                yield suspect("test_skipped", *place, f"{test} is now skipped, or allowed to fail.")
        for piece in self._edits.dropped if not self._base.tests or self._base.having(Status.FAILED) else ():
            # A test in a file that didn't load had no result to lose.
            is_unreported = not self._base.tests or self._base.status(piece.path) is Status.FAILED
            if is_unreported and piece.is_test and not self._edits.heirs(piece):
                text = f"{piece.name} was deleted."
                yield suspect("test_removed", piece.path, piece.line, text, piece.text)
        for piece in self._edits.added if self._head.tests else ():
            if (
                piece.is_test
                and piece.name.isidentifier()
                and {*map(self._head.status, self._of_piece[piece])} <= {Status.SKIPPED}
            ):
                yield note(
                    "test_not_run", piece.path, piece.line, f"The gate doesn't run the new {piece.name}."
                )
