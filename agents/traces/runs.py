"""The spans of runs and steps. They are read from the record, so a crash or an outage loses none."""

import asyncio
from collections.abc import Awaitable, Callable

from agents.jobs.channel import Usage
from agents.traces.spans import Span, labels
from agents.traces.subjects import span_id
from storage import marks, runs, steps, traces
from storage.database import Database, Tx, now
from storage.evidence import Record
from storage.runs import RunState
from storage.spending import DAY

_ENDINGS = ("step_closed", "run_ended")
_MARK = "records traced"
_RECORDS_AT_ONCE = 200
_PAUSE_AFTER_REFUSAL = 5
_NANOSECONDS = 1_000_000


def start_here(tx: Tx) -> None:
    """What ended before traces were first turned on is not sent."""
    if marks.get(tx, _MARK) is None:
        marks.put(tx, _MARK, str(traces.record_count(tx)))


async def trace_runs(db: Database, deliver: Callable[[list[Span]], Awaitable[bool]]) -> None:
    with db.watch(*(f"evidence:{kind}" for kind in _ENDINGS)) as watch:
        while True:
            if (unsent := await db.read(_unsent)) is None:
                await watch.changed()
            elif not unsent[0] or await deliver(unsent[0]):
                await db.write(marks.put, _MARK, str(unsent[1]))
            else:
                await asyncio.sleep(_PAUSE_AFTER_REFUSAL)


def _unsent(tx: Tx) -> tuple[list[Span], int] | None:
    """The next spans, and the mark to store once they are delivered."""
    sent = int(marks.get(tx, _MARK) or 0)
    last = min(traces.record_count(tx), sent + _RECORDS_AT_ONCE)
    if last <= sent:
        return None
    # Without a limit of age, spans that a collector always refuses would hold back all later ones.
    endings = (r for r in traces.records_between(tx, sent, last, _ENDINGS) if r.at > now() - DAY)
    return [_span(tx, ending) for ending in endings], last


def _span(tx: Tx, ending: Record) -> Span:
    assert ending.run, "steps and runs end in a run's chain"
    run = runs.get(tx, ending.run)
    trace, end = run.trace_id, ending.at * _NANOSECONDS
    names = labels(traces.team_name(tx, run.team), run.card)
    if ending.kind == "step_closed":
        step = next(step for step in steps.of_run(tx, run.id) if step.id == ending.step)
        return Span(
            f"step {step.member}",
            trace,
            span_id(trace, step.id),
            span_id(trace),
            step.started_at * _NANOSECONDS,
            end,
            names | {"patchroom.step.member": step.member, "patchroom.step.outcome": step.outcome},
            error="" if step.outcome == RunState.FAILED else None,
        )
    usage = Usage(**run.usage)
    about = {
        "patchroom.run.id": run.id,
        "patchroom.run.state": run.state.value,
        "patchroom.tokens": usage.tokens,
        "patchroom.cost": usage.micro_usd / 1e6,
    }
    error = ending.payload["reason"] if run.state is RunState.FAILED else None
    return Span("run", trace, span_id(trace), None, run.started_at * _NANOSECONDS, end, names | about, error)
