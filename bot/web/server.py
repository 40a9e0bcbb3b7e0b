"""The web server, on the bots' own event loop."""

import asyncio
import os
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Route

from bot.web.webhook import Store, Webhook
from config.problem import Problem
from config.settings import Settings

_MOST_CONNECTIONS = 128


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals belong to the program, which stops this server in its turn."""
        yield


async def _healthy(_: Request) -> PlainTextResponse:
    return PlainTextResponse("ok")


@asynccontextmanager
async def serving(settings: Settings, store: Store) -> AsyncIterator[None]:
    webhook = Webhook(settings.github.webhook_secret, store)
    routes = [Route("/github/webhook", webhook.receive, methods=["POST"]), Route("/healthz", _healthy)]
    config = uvicorn.Config(
        Starlette(routes=routes),
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        limit_concurrency=_MOST_CONNECTIONS,
        timeout_graceful_shutdown=2,
    )
    await asyncio.to_thread(config.load)
    server = _Server(config)
    with _listen(settings.web.listen) as listener:
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield
        finally:
            server.should_exit = True
            await running


def _listen(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    family = socket.AF_INET6 if host.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server((host.strip("[]"), int(port)), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise Problem(f"Can't listen on {address}: {cause}. Set web.listen to another address.") from None
    # asyncio sets this only on sockets that it made, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
