"""The tool loop: ask the model, use the tools that it calls, and go on until it answers or meets a limit."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from pydantic import ValidationError
from pydantic_ai.messages import ModelResponse, ToolCallPart, ToolReturnPart

from agents.coders.endpoint import ContextFull
from agents.coders.history import History
from agents.coders.model import Connection, connect, usage_of
from agents.coders.prompts import one_line, render
from agents.coders.repetition import STALE_TURNS_STOPPED, STALE_TURNS_WARNED, Repetition
from agents.coders.tasks import Stop
from agents.coders.tool import Answer, Tool
from agents.jobs.channel import Channel, OverBudget, Remark
from config.model import ModelSettings
from config.problem import Problem

A = TypeVar("A", bound=Answer)

MOST_CALLS_A_TURN = 20
_LAST_STEPS = 3
_RETRIES = 8


@dataclass(frozen=True)
class Role(Generic[A]):
    """`name` is also the template of its instructions. They never vary, so providers can cache them."""

    name: str
    answer: type[A]
    tools: Sequence[type[Tool]] = ()
    most_steps: int | None = None
    keeps_work: bool = False
    """Whether what it has done is worth having when the budget runs out."""
    may_end_in_prose: bool = False


@dataclass
class Ending(Generic[A]):
    """Without an answer or a stop, the model ended in prose, which is `said`."""

    answer: A | None = None
    said: str = ""
    stopped: Stop = ""


async def _accept(_: Tool) -> str:
    return ""


async def converse(
    settings: ModelSettings,
    role: Role[A],
    task: str,
    channel: Channel,
    use: Callable[[Tool], Awaitable[str]] = _accept,
    remarks: Callable[[], list[Remark]] = list,
) -> Ending[A]:
    """`use` is given each tool that is called, the answer too. A Problem from it goes back to the model."""
    connection = await connect(settings)
    conversation = _Conversation(settings, connection, role, task, channel, use, remarks)
    try:
        async with asyncio.timeout(settings.model_limits.time) as deadline:
            conversation.ending.stopped = await conversation.go()
    except TimeoutError:
        if not deadline.expired():
            raise
        conversation.ending.stopped = "time"
    if conversation.ending.stopped == "budget" and not role.keeps_work:
        raise OverBudget
    return conversation.ending


class _Conversation(Generic[A]):
    def __init__(
        self,
        settings: ModelSettings,
        connection: Connection,
        role: Role[A],
        task: str,
        channel: Channel,
        use: Callable[[Tool], Awaitable[str]],
        remarks: Callable[[], list[Remark]],
    ) -> None:
        self.ending: Ending[A] = Ending()
        self._limits = limits = settings.model_limits
        self._steps = min(limits.steps, role.most_steps or limits.steps)
        self._context = connection.context
        self._connection = connection
        tools: list[type[Tool]] = [*role.tools, role.answer]
        self._tools = {tool.name: tool for tool in tools}
        self._definitions = [tool.definition() for tool in tools]
        self._role = role
        self._history = History(render(role.name, turns=self._steps), task)
        self._channel = channel
        self._use = use
        self._remarks = remarks
        self._tokens = 0
        self._repetition = Repetition()

    async def go(self) -> Stop:
        was_silent = False
        self._hear()
        for step in range(self._steps):
            if self._tokens >= self._limits.tokens:
                return "tokens"
            if not await self._channel.may_spend():
                return "budget"
            if (response := await self._ask(first=step == 0)) is None:
                return "tokens"
            self.ending.said = response.text or self.ending.said
            self.ending.answer = None
            silent = not response.tool_calls
            await self._make(response.tool_calls)
            answered_in_prose = silent and (was_silent or (self._role.may_end_in_prose and response.text))
            self._repetition.count(
                {(call.tool_name, call.args_as_json_str()) for call in response.tool_calls}
            )
            if self._hear():
                self._repetition.forget()
            elif self.ending.answer or answered_in_prose:
                return ""
            elif self._repetition.stale_turns >= STALE_TURNS_STOPPED:
                return "repeating"
            was_silent = silent
            left = self._steps - step - 1
            self._history.tell(
                render(
                    "nudge",
                    silent=silent,
                    cut_off=response.finish_reason == "length",
                    repeating=self._repetition.stale_turns >= STALE_TURNS_WARNED,
                    left=left if left in (_LAST_STEPS, 1) and len(self._tools) > 1 else 0,
                )
            )
        return "steps"

    async def _ask(self, first: bool) -> ModelResponse | None:
        """None when the conversation has outgrown the model, and nothing more can be left out."""
        if self._history.tokens > self._context and self._history.trim(to=self._context // 2):
            self._repetition.forget()  # Asking again for what was left out is no repetition.
        while True:
            messages = self._history.messages
            try:
                # The engine tries a failed job again with a new conversation, which pays for its steps twice.
                response = await self._connection.ask(
                    messages, self._definitions, retries=0 if first else _RETRIES
                )
                break
            except ContextFull:
                if first:
                    raise
                self._context = self._history.tokens * 3 // 4
                if not self._history.trim(to=self._context // 2):
                    return None
        usage = usage_of(messages, response)
        self._tokens += usage.tokens
        self._channel.spent(usage)
        self._history.replied(response)
        return response

    async def _make(self, calls: Sequence[ToolCallPart]) -> None:
        unseen = False
        for number, call in enumerate(calls, 1):
            try:
                if number > MOST_CALLS_A_TURN:
                    raise Problem(f"At most {MOST_CALLS_A_TURN} calls are made in one turn.")
                if self.ending.answer:
                    raise Problem("It came after `finish`.")
                tool = self._parse(call)
                if isinstance(tool, Answer) and unseen:
                    raise Problem("Not finished: read this turn's other results first.")
                text = await self._use(tool)
                unseen |= tool.informs
                if isinstance(tool, self._role.answer):
                    self.ending.answer = tool
            except Problem as problem:
                # Marked as failed, it would reach some models as a JSON string, where no text can be copied.
                text, unseen = f"This call failed. {problem}", True
            self._history.returned(ToolReturnPart(call.tool_name, text, call.tool_call_id))

    def _parse(self, call: ToolCallPart) -> Tool:
        if (tool := self._tools.get(call.tool_name)) is None:
            raise Problem(f"There is no such tool. The tools are {', '.join(self._tools)}.")
        try:
            arguments = call.args_as_dict(raise_if_invalid=True)
            return tool.model_validate({key: value for key, value in arguments.items() if value is not None})
        except ValidationError as invalid:
            faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in invalid.errors())
        except (ValueError, AssertionError):
            faults = "they are not a JSON object"
        raise Problem(f"Wrong arguments ({one_line(faults, 500)}). It takes {', '.join(tool.model_fields)}.")

    def _hear(self) -> bool:
        if remarks := self._remarks():
            self._history.tell(render("remarks", remarks=remarks))
        return bool(remarks)
