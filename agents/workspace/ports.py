"""Ports on a sandbox's private loopback that are served from outside it."""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from contextlib import ExitStack
from typing import Self

FIRST_PORT = 3128

Serve = Callable[[socket.socket], Awaitable[None]]
"""Accepts connections on a listening socket until it is cancelled."""


class Ports:
    """For one command. Without a sandbox, they are free ports on this machine's loopback."""

    def __init__(self, *, sandboxed: bool) -> None:
        self.links: dict[int, socket.socket] = {}
        """By port, the socket through which the sandbox sends that port's listener."""
        self.sandboxed = sandboxed
        self._sockets = ExitStack()
        self._serving: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        with self._sockets:
            for task in self._serving:
                task.cancel()
            for ending in await asyncio.gather(*self._serving, return_exceptions=True):
                if isinstance(ending, Exception):
                    raise ending

    def open(self, serve: Serve) -> str:
        """Returns the address as the command sees it."""
        if self.sandboxed:
            port = FIRST_PORT + len(self.links)
            ours, self.links[port] = map(self._sockets.enter_context, socket.socketpair())
        else:
            ours = self._sockets.enter_context(socket.create_server(("127.0.0.1", 0)))
            port = ours.getsockname()[1]
        self._serving.append(asyncio.create_task(self._serve(ours, serve)))
        return f"http://127.0.0.1:{port}"

    async def _serve(self, ours: socket.socket, serve: Serve) -> None:
        with await _receive(ours) if self.sandboxed else ours as listener:
            listener.setblocking(False)
            await serve(listener)


async def _receive(link: socket.socket) -> socket.socket:
    loop, arrived = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(link, arrived.set)
    try:
        await arrived.wait()
    finally:
        loop.remove_reader(link)
    return socket.socket(fileno=socket.recv_fds(link, 1, 1)[1][0])
