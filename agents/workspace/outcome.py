"""How a command in a tree ended."""

from typing import Literal

from pydantic import ByteSize

from config.build import Build
from config.problem import Problem
from config.units import show_duration
from config.value import Value

Cap = Literal["timeout", "memory", "processes", "disk", "space", "output"]


class Outcome(Value):
    exit_code: int
    output: str
    seconds: float
    cap: Cap | None = None

    @property
    def ok(self) -> bool:
        return self.exit_code == 0 and self.cap is None

    def cap_message(self, build: Build) -> str:
        """Which cap stopped the command and how to raise it; empty if none did."""
        if self.cap is None:
            return ""
        if self.cap == "space":
            return "The command took half of the disk's free space and was stopped. Free some, then retry."
        did, show = {
            "timeout": ("ran for more than {}", show_duration),
            "memory": ("held more than {} of memory", _show_size),
            "processes": ("had more than {} processes", str),
            "disk": ("wrote more than {} to disk", _show_size),
            "output": ("printed more than {}", _show_size),
        }[self.cap]
        limit = getattr(build, self.cap)
        return (
            f"The command {did.format(show(limit))} and was stopped. "
            f"Raise the {self.cap} cap with `!set {self.cap} {show(limit * 2)}`."
        )


def _show_size(size: int) -> str:
    return ByteSize(size).human_readable(decimal=True).replace(".0", "")


class SetupFailed(Problem):
    """Set-up, or a service, failed, so the gate could not start."""

    def __init__(self, message: str, outcome: Outcome) -> None:
        super().__init__(message)
        self.outcome = outcome
