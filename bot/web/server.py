"""The one web server, on the bots' own event loop. The console and /mcp each load on their first request."""

import asyncio
import importlib
import socket
from functools import partial

from starlette.applications import Starlette
from starlette.datastructures import Headers
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.routing import Mount, Route
from starlette.types import ASGIApp, Receive, Scope, Send

from agents.engine.crew import Crew
from agents.github.feed import receive
from agents.outside import serving
from bot.commands.declaration import Installation
from bot.web.webhook import Webhook
from config.problem import as_problem

_MOST_CONNECTIONS = 512


class _Part:
    """A module whose `mounted(crew, installation)` is an async context manager that gives an ASGI app.

    It is entered and left in one task, as a task group inside it needs.
    """

    def __init__(self, module: str, crew: Crew, installation: Installation) -> None:
        self._module = module
        self._crew = crew
        self._installation = installation
        self._wanted = asyncio.Event()
        self._app: asyncio.Future[ASGIApp] = asyncio.get_running_loop().create_future()

    async def keep(self) -> None:
        while True:
            await self._wanted.wait()
            try:
                module = await asyncio.to_thread(importlib.import_module, self._module)
                async with module.mounted(self._crew, self._installation) as app:
                    self._app.set_result(app)
                    await asyncio.Event().wait()
            except Exception as error:
                failed = PlainTextResponse(str(as_problem(error)), 500)
                if not self._app.done():
                    self._app.set_result(failed)
                self._app = asyncio.get_running_loop().create_future()
                self._wanted.clear()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        # A page of another site whose name was made to point here sends that name.
        if self._crew.settings.web.answers_to(Headers(scope=scope).get("host", "")):
            self._wanted.set()
            app = await asyncio.shield(self._app)
        else:
            app = PlainTextResponse("Unknown host. Set web.public_url to this address, and restart.", 421)
        await app(scope, receive, send)


async def _healthy(_: Request) -> PlainTextResponse:
    return PlainTextResponse("ok")


async def serve(
    listener: socket.socket, crew: Crew, installation: Installation, stopping: asyncio.Event
) -> None:
    webhook = Webhook(crew.settings.github.webhook_secret, partial(receive, crew.db))
    mcp, console = (_Part(f"bot.web.{name}.app", crew, installation) for name in ("mcp", "console"))
    routes = [
        Route("/healthz", _healthy),
        Route("/github/webhook", webhook.receive, methods=["POST"]),
        Route("/mcp", mcp),
        Route("/mcp/{rest:path}", mcp),
        Mount("", console),
    ]
    async with asyncio.TaskGroup() as group:
        server = serving.serve(Starlette(routes=routes), listener, _MOST_CONNECTIONS, grace=2)
        tasks = [group.create_task(work) for work in (server, mcp.keep(), console.keep())]
        await stopping.wait()
        for task in tasks:
            task.cancel()
