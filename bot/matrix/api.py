"""Requests to a homeserver, with every failure sorted into a refusal or something to try again.

The bots don't use nio's request loop: it sleeps through rate limits, drops gaps, and lets an account
send only to rooms that the same account syncs.
"""

import asyncio
import json
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Protocol
from urllib.parse import quote, urlencode
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from config.problem import Problem, Transient

Json = dict[str, Any]

CLIENT = "/_matrix/client/v3"
# In clear even on an encrypted event, so that finding our own events needs no key.
MARKER = "dev.patchroom.marker"

_LOOPBACK = ("127.0.0.1", "localhost", "::1")


class Refused(Problem):
    """The homeserver understood, and said no."""

    def __init__(self, status: int, answer: Json) -> None:
        self.status = status
        self.answer = answer
        self.code: str = answer.get("errcode", "")
        self.reason = str(answer.get("error") or f"HTTP {status}").rstrip(".")
        super().__init__(f"The homeserver refused: {self.reason}.")


class NotMatrix(Transient):
    """Something else answered, as a proxy does while the homeserver behind it restarts."""


class Call(Protocol):
    """A request as one account."""

    async def __call__(self, method: str, *path: str, **options: Any) -> Json: ...


def to_json(value: object) -> bytes:
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


class Api:
    def __init__(self, http: aiohttp.ClientSession, url: str) -> None:
        self._http = http
        self.url = url
        address = URL(url)
        direct = address.host in _LOOPBACK or proxy_bypass(address.host or "")
        self._proxy = None if direct else getproxies().get(address.scheme)

    async def call(
        self,
        method: str,
        *path: str,
        token: str = "",
        body: Json | bytes | None = None,
        mime: str = "application/json",
        query: Mapping[str, str | int] | None = None,
        under: str = CLIENT,
        timeout: float = 60,
        first_bytes: int = 0,
    ) -> Json:
        """With `first_bytes` the answer is a file, and up to that much of it is given as `data`."""
        address = "/".join([self.url + under, *(quote(part, safe="") for part in path)])
        try:
            async with self._http.request(
                method,
                URL(f"{address}?{urlencode(query)}" if query else address, encoded=True),
                data=to_json(body) if isinstance(body, dict) else body,
                headers={"Content-Type": mime} | ({"Authorization": f"Bearer {token}"} if token else {}),
                proxy=self._proxy,
                timeout=aiohttp.ClientTimeout(total=timeout, sock_connect=10),
            ) as response:
                if first_bytes and response.status == 200:
                    try:
                        return {"data": await response.content.readexactly(first_bytes)}
                    except asyncio.IncompleteReadError as whole:
                        return {"data": whole.partial}
                return self._understand(response, await response.read())
        except (aiohttp.ClientError, TimeoutError) as error:
            raise Transient(
                f"Can't reach the homeserver at {self.url} ({str(error) or 'no answer'}). "
                "Check that it is running, and matrix.homeserver."
            ) from None

    def _understand(self, response: aiohttp.ClientResponse, text: bytes) -> Json:
        answer: Any = None
        with suppress(ValueError):
            answer = json.loads(text)
        match response.status, answer:
            case 200, dict():
                return answer
            case 429, _:
                raise Transient("The homeserver's rate limit was reached.", _wait(response, answer))
            case 413, _:
                raise Refused(413, {"errcode": "M_TOO_LARGE", "error": "this is larger than it takes"})
            case status, {"errcode": str()} | {"flows": list()} if status < 500:
                raise Refused(status, answer)
            case status, _ if status >= 500:
                raise Transient(f"The homeserver at {self.url} is failing (HTTP {status}). Try again later.")
        raise NotMatrix(f"{self.url} doesn't answer like a Matrix homeserver. Check matrix.homeserver.")

    def at(self, url: str) -> "Api":
        return Api(self._http, url.rstrip("/"))


def _wait(response: aiohttp.ClientResponse, answer: object) -> float:
    match answer:
        case {"retry_after_ms": int(milliseconds)}:
            return milliseconds / 1000
    seconds = response.headers.get("Retry-After", "")
    return int(seconds) if seconds.isdecimal() else 5


@asynccontextmanager
async def open_api(homeserver: str) -> AsyncIterator[Api]:
    async with aiohttp.ClientSession(cookie_jar=aiohttp.DummyCookieJar()) as http:
        yield Api(http, str(URL(homeserver if "://" in homeserver else f"https://{homeserver}")))


async def discover(api: Api, *, by_name: bool) -> Api:
    """A server name is looked up in `.well-known`; a URL only if no homeserver answers there."""
    if not by_name:
        with suppress(NotMatrix, Refused):
            return await _answering(api)
    with suppress(NotMatrix, Refused):
        match await api.call("GET", "matrix", "client", under="/.well-known", timeout=15):
            case {"m.homeserver": {"base_url": str(url)}} if url.startswith(("https://", "http://")):
                api = api.at(url)
    return await _answering(api)


async def _answering(api: Api) -> Api:
    await api.call("GET", "versions", under="/_matrix/client", timeout=15)
    return api
