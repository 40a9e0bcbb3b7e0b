"""Serves HTTP on a socket, as one task among a program's others."""

import asyncio
import socket
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn
from starlette.types import ASGIApp


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the program."""
        yield


async def serve(app: ASGIApp, listener: socket.socket, most_connections: int, grace: int) -> None:
    """Until it is cancelled. Requests under way then have `grace` seconds to end."""
    config = uvicorn.Config(
        app,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        limit_concurrency=most_connections,
        timeout_graceful_shutdown=grace,
    )
    await asyncio.to_thread(config.load)
    server = _Server(config)
    running = asyncio.create_task(server.serve([listener]))
    try:
        await asyncio.shield(running)
    finally:
        server.should_exit = True
        await running
