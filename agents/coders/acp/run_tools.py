"""The run's tools for an agent in the sandbox: MCP on its loopback, and each call over the job's channel."""

import asyncio
import importlib
import secrets
import socket
from collections.abc import Callable, Sequence

from agents.jobs.channel import Channel
from agents.offer import Offer
from agents.outside.tools import FOR_CODERS, TOPIC, offers_of
from storage.table import Json


class RunTools:
    instructions = (
        "The tools of the run that you work in. What you say through them is recorded as a claim. "
        "close_step and request_approval end your work, and hand in the files as you have left them."
    )

    def __init__(self, channel: Channel, closed: Callable[[str], None]) -> None:
        """`closed` is given the agent's summary when it has closed its step."""
        self._channel = channel
        self._closed = closed
        # Without a sandbox, anyone on the machine can reach the port.
        self._key = secrets.token_hex(16)

    def entry(self, origin: str) -> Json:
        """For `mcpServers` of an ACP session."""
        headers = [{"name": "Authorization", "value": f"Bearer {self._key}"}]
        return {"type": "http", "name": "patchroom", "url": f"{origin}/mcp", "headers": headers}

    async def serve(self, listener: socket.socket) -> None:
        """Until it is cancelled."""
        await asyncio.to_thread(importlib.import_module, "agents.outside.private_port")
        from agents.outside.private_port import serve

        await serve(listener, self._key, self)

    async def offers(self) -> Sequence[Offer]:
        return offers_of(FOR_CODERS)

    async def call(self, name: str, arguments: Json) -> Json:
        result = await self._channel.ask(TOPIC, {"name": name, "arguments": arguments})
        assert isinstance(result, dict), "every run tool gives an object"
        if "closed" in result:
            self._closed(arguments["summary"])
        return result
