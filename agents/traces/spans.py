"""Spans as plain values. Work that makes them imports nothing of OpenTelemetry."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from config.log import subject
from config.problem import Problem


@dataclass
class Span:
    """Ids are in hex, and times in nanoseconds. A list or dict among attributes is exported as JSON."""

    name: str
    trace: str
    id: str
    parent: str | None
    start: int
    end: int = 0
    attributes: dict[str, Any] = field(default_factory=dict)
    error: str | None = None
    outbound: bool = False


# Empty unless traces are on.
listeners: list[Callable[[Span], None]] = []


@contextmanager
def span(name: str, attributes: dict[str, Any], *, outbound: bool = False) -> Iterator[Span]:
    """A child of the present step, or outside a run a trace of its own.

    None has children: its parent is always a span that is stored, so no crash can leave it without one.
    """
    names = subject()
    trace, parent = names.get("trace") or secrets.token_hex(16), names.get("span")
    made = Span(name, trace, secrets.token_hex(8), parent, time.time_ns(), outbound=outbound)
    made.attributes = labels(names.get("team"), names.get("card")) | attributes
    try:
        yield made
    except BaseException as error:
        made.error = str(error) if isinstance(error, Problem) else ""
        made.attributes["error.type"] = type(error).__name__
        raise
    finally:
        made.end = time.time_ns()
        for listener in listeners:
            listener(made)


def labels(team: str | None, card: str | None = None) -> dict[str, str]:
    return {key: name for key, name in (("patchroom.team", team), ("patchroom.card", card)) if name}
