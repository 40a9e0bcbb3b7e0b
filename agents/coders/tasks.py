"""What the roles hand to a model, and what comes back. Light: the chat process stores these."""

from typing import Literal

from agents.jobs.channel import Remark
from agents.search.hits import Hit
from config.value import Value

Difficulty = Literal["small", "medium", "large", "architectural"]
Stop = Literal["", "steps", "time", "tokens", "repeating", "budget", "outage"]

LONGEST_CLAIM = 4000
MOST_LISTED = 10


class Request(Value):
    title: str
    text: str
    accept: tuple[str, ...] = ()
    remarks: tuple[Remark, ...] = ()


class Part(Value):
    """One card's worth of a large request. `after` counts from 1, and names only earlier parts."""

    title: str
    spec: str
    accept: tuple[str, ...]
    difficulty: Difficulty
    after: tuple[int, ...]


class Triage(Value):
    """`question` is set only when the request is too vague to start on. `parts` are none, or two or more."""

    spec: str
    accept: tuple[str, ...]
    difficulty: Difficulty
    question: str = ""
    parts: tuple[Part, ...] = ()


class Brief(Value):
    """The locator's claim. An empty `cause` means that it reached no conclusion."""

    cause: str
    confirmed: bool
    symbols: tuple[str, ...] = ()
    reproduce: str = ""


class Partial(Value):
    """A candidate that passes some of the tests that matter."""

    commit: str
    passes: tuple[str, ...] = ()
    fails: tuple[str, ...] = ()


class Assignment(Value):
    """`start` is `base`, or the attempt to go on from. `failure` is what was sent back about it.
    `partials`, the best first, are to be combined. Each `variant` above 0 is given another approach."""

    request: Request
    base: str
    start: str
    hits: tuple[Hit, ...] = ()
    brief: Brief | None = None
    failure: str = ""
    runbooks: tuple[str, ...] = ()
    partials: tuple[Partial, ...] = ()
    variant: int = 0


class Attempt(Value):
    """`commit` is one commit on the base, or None if nothing differs. `summary` is the model's claim."""

    commit: str | None
    summary: str
    stopped: Stop = ""
