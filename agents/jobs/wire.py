"""The lines of JSON that pass between the pool and its worker."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator, Callable
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

from agents.forge.refusals import NotYet, Outage, Pending, Refused
from agents.jobs.channel import OverBudget
from agents.jobs.job import Giving
from config.log import subject
from config.problem import Problem, Transient
from storage.teams import Team

Send = Callable[..., None]

LONGEST_LINE = 2**26
# The kinds of problem that the engine tells apart.
_KINDS: dict[str, type[Problem]] = {
    kind.__name__: kind for kind in (Problem, Transient, Outage, NotYet, Pending, Refused, OverBudget)
}


def order_for(team: Team | None, job: Giving[object]) -> dict[str, Any]:
    name = f"{type(job).__module__}:{type(job).__name__}"
    models = team.models if team and job.spends else None
    return {"start": name, "job": json.loads(job.model_dump_json()), "models": models, "subject": subject()}


def packed(problem: Problem) -> dict[str, object]:
    kind = next(kind.__name__ for kind in type(problem).__mro__ if kind in _KINDS.values())
    return {"problem": str(problem), "kind": kind, "retry_after": getattr(problem, "retry_after", None)}


def unpacked(line: dict[str, Any]) -> Problem:
    kind = _KINDS[line["kind"]]
    return (
        kind(line["problem"], line["retry_after"]) if issubclass(kind, Transient) else kind(line["problem"])
    )


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def over(cls, end: socket.socket) -> "Wire":
        return cls(*await asyncio.open_unix_connection(sock=end, limit=LONGEST_LINE))

    def send(self, **fields: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(fields, default=_plain).encode() + b"\n")

    async def lines(self) -> AsyncIterator[dict[str, Any]]:
        """Ends when the other side has gone."""
        try:
            while (line := await self._reader.readline()).endswith(b"\n"):
                yield json.loads(line)
        except OSError:
            return

    def close(self) -> None:
        self._writer.close()


def _plain(value: object) -> object:
    return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)
