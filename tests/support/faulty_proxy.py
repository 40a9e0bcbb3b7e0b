"""Stands on loopback before one of the tests' own servers, and spoils the requests that it is told to."""

import asyncio
import socket
from collections import deque
from contextlib import asynccontextmanager
from enum import StrEnum

import aiohttp
from aiohttp import web
from yarl import URL

_NOT_PASSED = ("host", "content-length", "content-encoding", "transfer-encoding", "connection")


class Spoil(StrEnum):
    LIMITED = "429"
    FAILED = "5xx"
    DONE_BUT_FAILED = "5xx after the write"
    DONE_BUT_CUT = "no answer after the write"
    SLOW = "slow reply"


class FaultyProxy:
    """`met` is called with each fault that a request has really suffered."""

    def __init__(self, upstream, client, chance, met):
        self.url = ""
        self.armed = deque()
        self._upstream, self._client, self._chance, self._met = upstream, client, chance, met

    async def handle(self, request):
        body = await request.read()
        # Syncs are most of the traffic, and would use up the faults that are meant for writes.
        spared = request.method == "GET" and self._chance.random() < 0.9
        fault = self.armed.popleft() if self.armed and not spared else None
        if fault:
            self._met(fault)
        if fault is Spoil.LIMITED:
            refusal = {"errcode": "M_LIMIT_EXCEEDED", "error": "Slow down", "retry_after_ms": 1000}
            return web.json_response(refusal, status=429, headers={"retry-after": "1"})
        if fault is not Spoil.FAILED:
            answer = await self._forward(request, body)
            if fault is Spoil.SLOW:
                await asyncio.sleep(self._chance.uniform(0.5, 3))
            if fault is Spoil.DONE_BUT_CUT and request.transport:
                request.transport.abort()
            if fault is not Spoil.DONE_BUT_FAILED:
                return answer
        return web.Response(status=self._chance.choice((500, 502, 503, 504)), text="<h1>Not now</h1>")

    async def _forward(self, request, body):
        url, headers = URL(self._upstream + request.raw_path, encoded=True), _passed(request.headers)
        try:
            async with self._client.request(request.method, url, headers=headers, data=body) as answer:
                return web.Response(
                    status=answer.status, headers=_passed(answer.headers), body=await answer.read()
                )
        except aiohttp.ClientError:
            return web.Response(status=502, text="<h1>Bad gateway</h1>")


def _passed(headers):
    return {name: value for name, value in headers.items() if name.lower() not in _NOT_PASSED}


@asynccontextmanager
async def faulty_proxy(upstream, chance, met):
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as client:
        proxy = FaultyProxy(upstream, client, chance, met)
        server = web.Server(proxy.handle, handler_cancellation=True, access_log=None)
        runner = web.ServerRunner(server, shutdown_timeout=0.1)
        await runner.setup()
        listener = socket.create_server(("127.0.0.1", 0))
        proxy.url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        try:
            await web.SockSite(runner, listener).start()
            yield proxy
        finally:
            await runner.cleanup()
