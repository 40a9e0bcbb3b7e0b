"""Shares a bounded number of slots fairly between teams."""

import asyncio
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

LIGHT_JOBS_AT_ONCE = 16


class Slots:
    """The team that holds the fewest goes next. None holds over half, so a stuck team starves no other."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._share = max(1, size // 2)
        self._held: Counter[int] = Counter()
        self._waiting: dict[asyncio.Event, int] = {}

    def waiting(self) -> int:
        return len(self._waiting)

    @asynccontextmanager
    async def take(self, team: int) -> AsyncIterator[None]:
        granted = asyncio.Event()
        self._waiting[granted] = team
        try:
            self._grant()
            await granted.wait()
            yield
        finally:
            if self._waiting.pop(granted, None) is None:
                self._held -= Counter([team])
            self._grant()

    def _grant(self) -> None:
        while self._waiting and self._held.total() < self._size:
            granted, team = min(self._waiting.items(), key=lambda waiter: self._held[waiter[1]])
            if self._held[team] >= self._share:
                return
            del self._waiting[granted]
            self._held[team] += 1
            granted.set()
