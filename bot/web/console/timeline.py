"""A run's steps on one scale of time."""

from collections.abc import Sequence
from dataclasses import dataclass

from storage.database import now
from storage.evidence import Record
from storage.runs import Run
from storage.steps import Step

Span = tuple[int, int]


@dataclass(frozen=True)
class Bar:
    """`left` and `width` are percentages of the whole."""

    left: float
    width: float
    milliseconds: int


@dataclass(frozen=True)
class Timeline:
    milliseconds: int
    # For a person to decide, whether or not the scale includes it.
    waited: int
    # Each step, its bar, and the parts of that in which it waited for a person.
    rows: list[tuple[Step, Bar, list[Bar]]]


def timeline(run: Run, steps: Sequence[Step], records: Sequence[Record], with_waits: bool) -> Timeline:
    """A night's wait for approval makes slivers of all the work, so it can be left out."""
    end = run.ended_at or now()
    waits = _waits(records, end)

    def clock(at: int) -> int:
        skipped = 0 if with_waits else sum(min(at, until) - since for since, until in waits if since < at)
        return at - run.started_at - skipped

    whole = max(clock(end), 1)

    def bar(since: int, until: int) -> Bar:
        length = clock(until) - clock(since)
        return Bar(round(100 * clock(since) / whole, 3), round(100 * length / whole, 3), length)

    rows = []
    for step in steps:
        until = step.ended_at or end
        inside = [bar(*wait) for wait in waits if with_waits and step.started_at <= wait[0] < until]
        rows.append((step, bar(step.started_at, until), inside))
    return Timeline(whole, sum(until - since for since, until in waits), rows)


def _waits(records: Sequence[Record], end: int) -> list[Span]:
    asked: dict[int, int] = {}
    settled: dict[int, int] = {}
    for record in records:
        if record.kind.startswith("approval_"):
            times = asked if record.kind == "approval_requested" else settled
            times.setdefault(record.payload["approval"], record.at)
    return [(since, settled.get(approval, end)) for approval, since in asked.items()]
