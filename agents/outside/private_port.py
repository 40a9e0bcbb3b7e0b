"""Serves one toolbox on a port that one agent has been told of."""

import asyncio
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import Receive, Scope, Send

from agents.outside import protocol

_MOST_CONNECTIONS = 32


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the worker."""
        yield


async def serve(listener: socket.socket, key: str, toolbox: protocol.Toolbox) -> None:
    """Until it is cancelled, which also cancels the calls under way."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if secrets.compare_digest(protocol.bearer(scope).encode(), key.encode()):
            await protocol.answer(toolbox, scope, receive, send)
        else:
            await protocol.refusal(401, "That is not this attempt's key.")(scope, receive, send)

    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=1,
    )
    await asyncio.to_thread(config.load)
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(running)
    finally:
        server.should_exit = True
        await running
