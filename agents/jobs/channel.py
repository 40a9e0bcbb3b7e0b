"""A job's one link to the engine. Cancellation arrives as the cancellation of the job's task."""

from collections.abc import Callable
from typing import Protocol

from pydantic import JsonValue

from config.problem import Problem
from config.value import Value

Progress = Callable[[str], None]


def silently(_: str) -> None:
    """The `Progress` of a caller that shows none."""


class Usage(Value):
    requests: int = 0
    tokens: int = 0
    micro_usd: int = 0
    unpriced_tokens: int = 0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(**{name: count + getattr(other, name) for name, count in self})


class Remark(Value):
    """What a person wrote in a run's thread."""

    person: str
    text: str


class OverBudget(Problem):
    """A role was refused a model request, and has nothing to show without it."""

    def __init__(self, message: str = "The budget is spent, or spending is paused. See `!cost`.") -> None:
        super().__init__(message)


class Channel(Protocol):
    def progress(self, doing: str) -> None:
        """A few words for the live card."""

    async def may_spend(self) -> bool:
        """Asked before each model request, when `spent` has been told of the job's earlier ones."""

    def spent(self, usage: Usage) -> None:
        """Called after each model request, with that request's usage."""

    def remarks(self) -> list[Remark]:
        """What entitled people have said since the last call."""

    async def ask(self, topic: str, question: JsonValue) -> JsonValue:
        """What the engine's `Line.answer` gives or raises. A broken connection makes it ask again."""
