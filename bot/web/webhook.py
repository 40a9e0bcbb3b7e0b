"""`POST /github/webhook`."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack

from pydantic import SecretStr
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse

from agents.forge.github.webhook import LARGEST_DELIVERY, Delivery, is_signed, parse_delivery
from config.problem import Problem

Store = Callable[[str, Delivery], Awaitable[None]]
"""Takes the delivery's id, and returns once the delivery would survive a crash."""

# GitHub waits no longer than this for an answer.
_SECONDS = 10
_LARGE = 2**20


class Webhook:
    def __init__(self, secret: SecretStr | None, store: Store) -> None:
        self._secret = secret.get_secret_value() if secret else ""
        self._store = store
        self._one_large = asyncio.Lock()

    async def receive(self, request: Request) -> PlainTextResponse:
        if not self._secret:
            raise HTTPException(403, "Webhooks are off. Set github.webhook_secret and restart.")
        try:
            async with asyncio.timeout(_SECONDS):
                delivery = await self._read(request)
        except (TimeoutError, ClientDisconnect):
            raise HTTPException(408, "The delivery didn't arrive whole.") from None
        except Problem as problem:
            raise HTTPException(400, str(problem)) from None
        if delivery is None:
            return PlainTextResponse("Nothing to do.")
        if not (id := request.headers.get("x-github-delivery", "")[:100]):
            raise HTTPException(400, "The X-GitHub-Delivery header is missing.")
        await self._store(id, delivery)
        return PlainTextResponse("Stored.", 202)

    async def _read(self, request: Request) -> Delivery | None:
        body = bytearray()
        async with AsyncExitStack() as held:
            async for chunk in request.stream():
                # The sender is unknown until the last byte, and must not be able to fill the memory.
                if len(body) <= _LARGE < len(body) + len(chunk):
                    await held.enter_async_context(self._one_large)
                body += chunk
                if len(body) > LARGEST_DELIVERY:
                    raise HTTPException(413, f"A delivery is at most {LARGEST_DELIVERY >> 20} MB.")
            if len(body) <= _LARGE:
                return self._verify(request, bytes(body))
            return await asyncio.to_thread(self._verify, request, bytes(body))

    def _verify(self, request: Request, body: bytes) -> Delivery | None:
        if not is_signed(self._secret, body, request.headers.get("x-hub-signature-256", "")):
            raise HTTPException(401, "Wrong signature. Give GitHub the value of github.webhook_secret.")
        return parse_delivery(request.headers.get("x-github-event", ""), body)
