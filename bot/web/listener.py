"""Holds `web.listen` from the start, and loads the server when the first connection comes."""

import asyncio
import importlib
import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from agents.engine.crew import Crew
from agents.teams import sign_in
from bot.commands.declaration import Installation
from config.address import host_and_port
from config.problem import Problem, as_problem


@asynccontextmanager
async def listening(crew: Crew, installation: Installation) -> AsyncIterator[None]:
    """Without its address the bots still run, unless GitHub is to deliver there."""
    try:
        listener = _listen(crew.settings.web.listen)
    except Problem as problem:
        if crew.settings.github.webhook_secret:
            raise
        logging.getLogger("patchroom").warning("The console and /mcp are off. %s", problem)
        await crew.db.write(sign_in.note_web_trouble, str(problem))
        listener = None
    if listener is None:
        yield
        return
    with listener:
        await crew.db.write(sign_in.note_web_trouble, "")
        wanted, stopping = asyncio.Event(), asyncio.Event()
        serving = asyncio.create_task(_serve(listener, crew, installation, wanted, stopping))
        try:
            yield
        finally:
            stopping.set()
            wanted.set()
            await serving


async def _serve(
    listener: socket.socket,
    crew: Crew,
    installation: Installation,
    wanted: asyncio.Event,
    stopping: asyncio.Event,
) -> None:
    loop = asyncio.get_running_loop()
    # The connection waits in the kernel's queue until the server accepts it.
    loop.add_reader(listener, wanted.set)
    # GitHub waits ten seconds and never delivers again, so its server is not left until then.
    if not crew.settings.github.webhook_secret:
        await wanted.wait()
    loop.remove_reader(listener)
    if stopping.is_set():
        return
    try:
        server = await asyncio.to_thread(importlib.import_module, "bot.web.server")
        await server.serve(listener, crew, installation, stopping)
    except Exception as error:
        listener.close()
        await crew.db.write(sign_in.note_web_trouble, f"The web server stopped. {as_problem(error)}")


def _listen(address: str) -> socket.socket:
    family = socket.AF_INET6 if address.startswith("[") else socket.AF_INET
    try:
        listener = socket.create_server(host_and_port(address), family=family)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "unknown host"
        raise Problem(
            f"Can't listen on {address}: {cause}. Set web.listen in patchroom.yaml to another address, "
            "and restart."
        ) from None
    # asyncio sets this only on sockets that it made, and without it each answer waits 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
