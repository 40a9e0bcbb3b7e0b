"""An agent's only way out: it takes requests on the sandbox's loopback, adds the key, and meters them."""

import asyncio
import secrets
import socket
from contextlib import suppress
from typing import Protocol

import httpx
from aiohttp import web

from agents.coders.acp.meter import Meter
from agents.coders.acp.requests import Outbound, outbound
from agents.coders.acp.upstream import Upstream
from agents.jobs.channel import Usage
from agents.traces.models import model_span, note_relayed
from agents.traces.spans import Span
from config.problem import Problem, as_problem

LARGEST_REQUEST = 32 * 2**20
MOST_CONNECTIONS = 64

_KEY_HEADERS = ("authorization", "x-api-key", "x-goog-api-key")
_SENT_ON = ("accept", "user-agent", "anthropic-version", "anthropic-beta", "openai-beta")
_SENT_BACK = ("content-type", "retry-after", "retry-after-ms", "x-should-retry")
_PATIENCE = httpx.Timeout(600, connect=30)


class Overseer(Protocol):
    async def admit(self, aside: bool) -> bool:
        """Asked before each request goes out."""

    def spent(self, usage: Usage) -> None: ...

    def answered(self) -> None: ...

    def failed(self, problem: Problem, final: bool) -> None: ...


class ModelRelay:
    def __init__(self, upstream: Upstream, overseer: Overseer) -> None:
        self.key = f"patchroom-{secrets.token_hex(16)}"
        """The agent's key, good only here. Without a sandbox, anyone on the machine can reach the port."""
        self._upstream = upstream
        self._overseer = overseer
        # One at a time, so that each is counted before the next is admitted.
        self._turn = asyncio.Lock()

    async def serve(self, listener: socket.socket) -> None:
        """Until it is cancelled."""
        loop = asyncio.get_running_loop()
        client = await asyncio.to_thread(httpx.AsyncClient, timeout=_PATIENCE)
        under_way: set[asyncio.Task[web.StreamResponse]] = set()

        async def handle(request: web.BaseRequest) -> web.StreamResponse:
            under_way.add(task := asyncio.create_task(self._handle(client, request)))
            task.add_done_callback(under_way.discard)
            return await task

        server = web.Server(handle, access_log=None)
        async with client:
            try:
                while True:
                    connection, _ = await loop.sock_accept(listener)
                    if len(server.connections) < MOST_CONNECTIONS:
                        await loop.connect_accepted_socket(server, connection)
                    else:
                        connection.close()
            finally:
                for task in under_way:
                    task.cancel()
                for handler in server.connections:
                    handler.force_close()
                await asyncio.gather(*under_way, return_exceptions=True)

    async def _handle(self, client: httpx.AsyncClient, request: web.BaseRequest) -> web.StreamResponse:
        given = (request.headers.get(name, "").removeprefix("Bearer ") for name in _KEY_HEADERS)
        if not any(key.isascii() and secrets.compare_digest(key, self.key) for key in given):
            return _refuse(401, "That is not this attempt's key.")
        if request.method != "POST":
            return _refuse(404, "Only requests for a reply are relayed.")
        async with self._turn:
            try:
                written = await request.clone(client_max_size=LARGEST_REQUEST).read()
                sent = await asyncio.to_thread(outbound, self._upstream, request.path, written)
                if request.transport is None or not await self._overseer.admit(sent.aside):
                    return _refuse(400, "The turn has ended.")
            except Problem as problem:
                return _refuse(400, str(problem))
            except ConnectionError:
                return _refuse(400, "The request was cut short.")
            try:
                with model_span(self._upstream.endpoint) as span:
                    return await self._exchange(client, request, sent, span)
            except Exception as error:
                self._overseer.failed(as_problem(error), final=True)
                return _refuse(400, "The relay failed.")

    async def _exchange(
        self, client: httpx.AsyncClient, request: web.BaseRequest, sent: Outbound, span: Span
    ) -> web.StreamResponse:
        upstream, overseer = self._upstream, self._overseer
        headers = {name: request.headers[name] for name in _SENT_ON if name in request.headers}
        headers |= {"content-type": "application/json", **upstream.sign_in}
        meter, response, charged = Meter(upstream, sent), web.StreamResponse(), True
        try:
            async with client.stream("POST", sent.url, content=sent.body, headers=headers) as answer:
                response.headers.update({n: answer.headers[n] for n in _SENT_BACK if n in answer.headers})
                if not answer.is_success:
                    charged = False
                    return await self._pass_refusal(answer, response)
                await _pass_answer(answer, meter, request, response)
        except httpx.HTTPError as error:
            charged = response.prepared or isinstance(error, httpx.ReadTimeout)
            meter.error = str(error) or type(error).__name__
            if not response.prepared:
                return _refuse(502, "The model isn't answering.")
            if request.transport:
                request.transport.abort()  # A clean end would pass for a whole answer.
        finally:
            note_relayed(
                span, sent.body, meter.usage() if charged else None, failed=bool(meter.error) or not charged
            )
            if charged:
                overseer.spent(meter.usage())
            if meter.error:
                overseer.failed(upstream.outage(meter.error), final=False)
        if not meter.error:
            overseer.answered()
        return response

    async def _pass_refusal(self, answer: httpx.Response, response: web.StreamResponse) -> web.Response:
        await answer.aread()
        problem, final = self._upstream.refusal(answer.status_code, answer.text, answer.headers)
        self._overseer.failed(problem, final)
        if final:
            # Not the provider's words, which repeat a part of the key.
            return _refuse(answer.status_code, "The provider refused the account.")
        text = await asyncio.to_thread(self._upstream.endpoint.redacted, answer.text)
        return web.Response(status=answer.status_code, headers=response.headers, body=text.encode())


async def _pass_answer(
    answer: httpx.Response, meter: Meter, request: web.BaseRequest, response: web.StreamResponse
) -> None:
    """Reads to the end even if the agent hangs up, since the count comes last."""

    async def send(data: bytes) -> None:
        with suppress(ConnectionError):
            await response.prepare(request)
            await response.write(data)

    if "text/event-stream" in response.content_type:
        async for chunk in answer.aiter_bytes():
            meter.read_stream(chunk)
            await send(chunk)
    else:
        meter.read(await answer.aread())
        await send(answer.content)


def _refuse(status: int, why: str) -> web.Response:
    error = {"type": "invalid_request_error", "code": status, "message": f"Patchroom's relay: {why}"}
    return web.json_response({"type": "error", "error": error}, status=status)
