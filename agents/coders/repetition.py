"""Notices a coder that is going round in circles."""

from collections.abc import Hashable, Set

STALE_TURNS_WARNED, STALE_TURNS_STOPPED = 2, 4


class Repetition:
    """Counts turns in a row with no new call. That also catches a cycle, such as an edit and its undoing."""

    def __init__(self) -> None:
        self.stale_turns = 0
        self._seen: set[Hashable] = set()

    def count(self, calls: Set[Hashable]) -> None:
        self.stale_turns = self.stale_turns + 1 if calls <= self._seen else 0
        self._seen.update(calls)

    def forget(self) -> None:
        self._seen.clear()
        self.stale_turns = 0
