"""Queue depth, approval wait and cost. Only the bot process reports them, from what is stored."""

import asyncio
from collections.abc import Callable, Iterator
from functools import partial
from typing import TypeVar

from opentelemetry.metrics import Meter, Observation

from agents.traces.spans import labels
from storage import approvals, evidence, traces
from storage.approvals import ApprovalState
from storage.database import Database, Tx, now

T = TypeVar("T")

_SETTLED = tuple(
    f"approval_{state}"
    for state in ApprovalState
    if state not in (ApprovalState.PENDING, ApprovalState.CONSUMED)
)
_WAIT_BUCKETS = (10, 30, 60, 300, 900, 1800, 3600, 4 * 3600, 12 * 3600, 86_400, 3 * 86_400, 7 * 86_400)
_LONGEST_READ = 10


class Metrics:
    def __init__(self, tx: Tx, meter: Meter, db: Database, jobs_waiting: Callable[[], int]) -> None:
        """Counts start at zero with each process, as a collector expects."""
        self._db = db
        self._meter = meter
        self._jobs_waiting = jobs_waiting
        self._spent_since = partial(traces.spent_since, day_of=now())
        self._spent_before = self._spent_since(tx)
        self._seen = traces.record_count(tx)
        self._wait = meter.create_histogram(
            "patchroom.approval.wait",
            "s",
            "From a request for approval to its answer or lapse",
            explicit_bucket_boundaries_advisory=_WAIT_BUCKETS,
        )

    def observe(self) -> None:
        self._loop, meter = asyncio.get_running_loop(), self._meter
        meter.create_observable_gauge("patchroom.queue.depth", [self._depths], "{item}", "What is waiting")
        meter.create_observable_gauge(
            "patchroom.approval.oldest", [self._oldest], "s", "The age of the oldest open request"
        )
        meter.create_observable_counter(
            "patchroom.cost", [partial(self._spent, 0, 1e6)], "{USD}", "Spent on models with a known price"
        )
        meter.create_observable_counter(
            "patchroom.tokens", [partial(self._spent, 1, 1)], "{token}", "Spent on all models"
        )

    async def time_approvals(self) -> None:
        with self._db.watch(*(f"evidence:{kind}" for kind in _SETTLED)) as watch:
            while True:
                await self._db.read(self._time_settled)
                await watch.changed()

    def _time_settled(self, tx: Tx) -> None:
        seen, self._seen = self._seen, traces.record_count(tx)
        for record in traces.records_between(tx, seen, self._seen, _SETTLED):
            approval = approvals.get(tx, record.payload["approval"])
            grants = evidence.of_kind(tx, record.chain, f"approval_{ApprovalState.GRANTED}")
            # One that was granted can still be voided or expire, but nobody waited for that.
            if not any(g.number < record.number and g.payload["approval"] == approval.id for g in grants):
                about = labels(traces.team_name(tx, approval.team)) | {
                    "patchroom.approval.action": approval.action.value,
                    "patchroom.approval.outcome": record.kind.removeprefix("approval_"),
                }
                self._wait.record(max(record.at - approval.requested_at, 0) / 1000, about)

    def _depths(self, _: object) -> Iterator[Observation]:
        for queue, depth in (self._read(traces.queue_depths) | {"jobs": self._jobs_waiting()}).items():
            yield Observation(depth, {"patchroom.queue": queue})

    def _oldest(self, _: object) -> Iterator[Observation]:
        yield Observation(self._read(traces.longest_pending) / 1000)

    def _spent(self, column: int, unit: float, _: object) -> Iterator[Observation]:
        for team, spent in self._read(self._spent_since).items():
            before = self._spent_before.get(team, (0, 0))
            yield Observation((spent[column] - before[column]) / unit, labels(team))

    def _read(self, query: Callable[[Tx], T]) -> T:
        """From the SDK's thread."""
        return asyncio.run_coroutine_threadsafe(self._db.read(query), self._loop).result(_LONGEST_READ)
