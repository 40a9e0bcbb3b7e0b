"""The engine's end of a job's channel."""

import asyncio
from collections.abc import Callable
from typing import Any

from pydantic import JsonValue

from agents.jobs.channel import Remark, Usage
from agents.jobs.wire import Send, packed
from config.problem import Problem, as_problem
from config.value import Value
from storage.database import Tx

Receipt = Callable[[Tx], object]


class Payer(Value):
    team: int
    card: str = ""
    run: int | None = None


class Line:
    """This one ignores what it is told, and allows no spending."""

    payer: Payer | None = None

    def started(self) -> None:
        """The job has its slot."""

    async def ended(self) -> None:
        pass

    async def may_spend(self) -> bool:
        return False

    async def progress(self, doing: str) -> None:
        pass

    async def spent(self, usage: Usage, receipt: Receipt | None = None) -> None:
        """A line that stores the usage calls `receipt` in the same transaction."""

    async def steer(self, tell: Callable[[Remark], None]) -> None:
        """Runs beside the job, and is cancelled when the job ends."""

    async def answer(self, topic: str, question: JsonValue) -> JsonValue:
        """What the job's `channel.ask` returns. A `Problem` is raised there instead."""
        raise Problem(f"Nothing answers {topic} here.")


class Attendant:
    """Passes a job's progress and questions to its line. A slow answer holds up nothing else."""

    def __init__(self, line: Line, send: Send) -> None:
        self._line = line
        self._send = send
        self._answering: set[asyncio.Task[None]] = set()

    async def hear(self, message: dict[str, Any]) -> None:
        match message:
            case {"progress": doing}:
                await self._line.progress(doing)
            case {"may_spend": _, "number": number}:
                self._send(number=number, answer=await self._line.may_spend())
            case {"ask": topic, "question": question, "number": number}:
                task = asyncio.create_task(self._answer(number, topic, question))
                self._answering.add(task)
                task.add_done_callback(self._answering.discard)

    def close(self) -> None:
        for task in self._answering:
            task.cancel()

    async def _answer(self, number: int, topic: str, question: JsonValue) -> None:
        try:
            self._send(number=number, answer=await self._line.answer(topic, question))
        except Exception as error:
            self._send(number=number, **packed(as_problem(error)))
