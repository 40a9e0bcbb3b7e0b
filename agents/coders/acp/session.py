"""One conversation with an agent, and the limits that it is held to."""

import asyncio
import socket
from contextlib import suppress
from typing import Any

from acp import PROTOCOL_VERSION, RequestError
from acp.connection import Connection

from agents.coders.acp.activity import Activity
from agents.coders.prompts import render
from agents.coders.repetition import STALE_TURNS_STOPPED, STALE_TURNS_WARNED, Repetition
from agents.coders.tasks import Stop
from agents.jobs.channel import Channel, Usage
from config.model import ModelLimits
from config.problem import Problem
from storage.table import Json

MOST_FAILURES_IN_A_ROW = 12
START_PATIENCE = 120

_CANCEL_PATIENCE = 10
_MOST_BYTES_HEARD = 200 * 10**6


class _BoundedReader(asyncio.StreamReader):
    """The library would hold a line of any length."""

    heard = 0

    def feed_data(self, data: Any) -> None:
        self.heard += len(data)
        if self.heard <= _MOST_BYTES_HEARD:
            super().feed_data(data)
        else:
            self.set_exception(ConnectionError("It sent too much."))


class Session:
    """Also the relay's overseer. With no relay, each tool call stands for a request."""

    def __init__(
        self, root: str, limits: ModelLimits, channel: Channel, *, relayed: bool, remembers: bool
    ) -> None:
        self.activity = Activity(root, channel.progress)
        self.halted = asyncio.Event()
        """Set when the agent must be stopped: for `stopped` if that is set, and otherwise for `failure`."""
        self.stopped: Stop = ""
        self.failure: Problem | None = None
        """Why the latest request failed, if it did."""
        self.steps = 0
        self.summary = ""
        """Set once the agent has closed its step with the run's tools."""
        self._root = root
        self._limits = limits
        self._channel = channel
        self._relayed = relayed
        self._remembers = remembers
        self._tokens = 0
        self._failures = 0
        self._repetition = Repetition()
        self._calls: set[str] = set()
        self._untold: list[str] = []
        self._told: list[str] = []
        self._cut_short = False
        self._steps_before_turn = 0
        self._turn_ended = asyncio.Event()
        self._id = ""
        self._connection: Connection

    async def converse(self, link: socket.socket, prompt: str, tools: Json) -> None:
        """Raises RequestError if the agent reports a failure, and ConnectionError if it has gone."""
        loop, reader = asyncio.get_running_loop(), _BoundedReader()
        transport, protocol = await loop.create_unix_connection(
            lambda: asyncio.StreamReaderProtocol(reader), sock=link
        )
        try:
            writer = asyncio.StreamWriter(transport, protocol, reader, loop)
            async with Connection(self._handle, writer, reader) as self._connection:
                await self._start(tools)
                self._untold.append(prompt)
                while self._hear():
                    await self._take_turn()
        finally:
            transport.abort()

    async def _start(self, tools: Json) -> None:
        """We offer no files and no terminal, so all that it does happens in the sandbox."""
        ask = self._connection.send_request
        try:
            async with asyncio.timeout(START_PATIENCE):
                greeting = {"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}}
                servers = [tools] if _speaks_http(await ask("initialize", greeting)) else []
                opened = await ask("session/new", {"cwd": self._root, "mcpServers": servers})
            self._id = opened["sessionId"]
        except (TimeoutError, TypeError, KeyError):
            raise RequestError(0, "It opened no ACP session") from None

    async def _take_turn(self) -> None:
        forgotten = [*self._told, render("agent-resumed")] if self._cut_short and not self._remembers else []
        text = "\n\n".join([*forgotten, *self._untold])
        self._told, self._untold, self._cut_short = self._told + self._untold, [], False
        self._steps_before_turn, self._turn_ended = self.steps, asyncio.Event()
        self.activity.said = ""
        try:
            prompt = {"sessionId": self._id, "prompt": [{"type": "text", "text": text}]}
            await self._connection.send_request("session/prompt", prompt)
        except RequestError:
            if not self._cut_short:  # Some agents report a turn that we cut short as a failure.
                raise
        finally:
            self._turn_ended.set()

    async def _handle(self, method: str, parameters: Any, is_notification: bool) -> object:
        match method, parameters:
            case "session/update", {"update": dict(update)}:
                if call := self.activity.note(update):
                    self._calls.add(call)
                    if not self._relayed:
                        self.steps += 1
                        await self.admit()
            case "session/request_permission", {"options": list(options)}:
                return {"outcome": _permission(options)}
            case _ if not is_notification:
                raise RequestError.method_not_found(method)
        return None

    async def admit(self, aside: bool = False) -> bool:
        if calls := self._calls:
            self._calls = set()
            self._repetition.count(calls)
            if self._repetition.stale_turns == STALE_TURNS_WARNED:
                self._untold.append(render("agent-nudge"))
        # Not at the call itself, since an edit that was asked for along with it may still be under way.
        if self.summary and self._relayed and not self._hear():
            self.stop("")
        if not self.halted.is_set() and (stop := await self._limit_met()):
            self.stop(stop)
        if self.halted.is_set():
            return False
        between_steps = self.steps > self._steps_before_turn and not aside
        return not (between_steps and self._hear() and await self._end_turn())

    async def _limit_met(self) -> Stop:
        if self.steps >= self._limits.steps:
            return "steps"
        if self._tokens >= self._limits.tokens:
            return "tokens"
        if self._repetition.stale_turns >= STALE_TURNS_STOPPED:
            return "repeating"
        return "" if await self._channel.may_spend() else "budget"

    async def _end_turn(self) -> bool:
        """Between two requests, so that no command is broken off and no answer is paid for in vain."""
        ended, self._cut_short = self._turn_ended, True
        with suppress(TimeoutError, ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self._id})
            await asyncio.wait_for(ended.wait(), _CANCEL_PATIENCE)
        return ended.is_set()

    def _hear(self) -> bool:
        if remarks := self._channel.remarks():
            self._repetition.forget()
            self.summary = ""
            self._untold.append(render("agent-remarks", remarks=remarks))
        return bool(self._untold)

    def close_step(self, summary: str) -> None:
        self.summary = summary

    def stop(self, stop: Stop) -> None:
        if not self.halted.is_set():
            self.stopped = stop
            self.halted.set()

    def spent(self, usage: Usage) -> None:
        self._channel.spent(usage)
        self._tokens += usage.tokens

    def answered(self) -> None:
        self.steps += 1
        if not self.halted.is_set():
            self.failure, self._failures = None, 0

    def failed(self, problem: Problem, final: bool) -> None:
        if not self.halted.is_set():
            self.failure = problem
            self._failures += 1
            self._channel.progress("waiting for the model")
            if final or self._failures >= MOST_FAILURES_IN_A_ROW:
                self.halted.set()


def _speaks_http(initialized: object) -> bool:
    match initialized:
        case {"agentCapabilities": {"mcpCapabilities": {"http": True}}}:
            return True
    return False


def _permission(options: list[Any]) -> dict[str, object]:
    """The sandbox is the limit. Once if it can be: an agent may write an `always` into the tree."""
    for kind in ("allow_once", "allow_always"):
        for option in options:
            if isinstance(option, dict) and option.get("kind") == kind:
                return {"outcome": "selected", "optionId": option.get("optionId")}
    return {"outcome": "cancelled"}
