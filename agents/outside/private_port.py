"""Serves one toolbox on a port that one agent has been told of."""

import secrets
import socket

from starlette.types import Receive, Scope, Send

from agents.outside import protocol, serving

_MOST_CONNECTIONS = 32


async def serve(listener: socket.socket, key: str, toolbox: protocol.Toolbox) -> None:
    """Until it is cancelled, which also cancels the calls under way."""

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if secrets.compare_digest(protocol.bearer(scope).encode(), key.encode()):
            await protocol.answer(toolbox, scope, receive, send)
        else:
            await protocol.refusal(401, "That is not this attempt's key.")(scope, receive, send)

    await serving.serve(app, listener, _MOST_CONNECTIONS, grace=1)
