"""What steps and errands work with."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from agents.jobs.pool import Pool
from agents.record.signing import Signer
from config.home import Home
from config.problem import Problem, Transient
from config.settings import Settings
from storage.database import Database, Tx, now

Effect = Callable[[Tx], object]

MOST_RETRIES = 8


@dataclass(frozen=True)
class Crew:
    db: Database
    pool: Pool
    settings: Settings
    signer: Signer
    home: Home
    # A team's merges go one at a time.
    merge_locks: dict[int, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))
    # Two errands that both find no comment would both write one.
    comment_locks: dict[int, asyncio.Lock] = field(default_factory=lambda: defaultdict(asyncio.Lock))


def retry_at(trouble: Problem, retries: int) -> int:
    """Doubles from a second, so `MOST_RETRIES` spans about four minutes, unless the other side asks more."""
    asked = trouble.retry_after if isinstance(trouble, Transient) else None
    return now() + int(1000 * max(2 ** min(retries, MOST_RETRIES), min(asked or 0, 3600)))
