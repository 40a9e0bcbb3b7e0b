"""One repository on GitHub: typed reads that cost no quota while nothing changes, and writes."""

import asyncio
import time
from base64 import b64encode
from collections import OrderedDict, deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote, urlencode, urlsplit

from pydantic import TypeAdapter

from agents.forge.github.shapes import About, Shape
from agents.forge.refusals import Refused
from agents.workspace.git import as_variables
from config.github import GitHubSettings
from config.problem import Problem, Transient

if TYPE_CHECKING:
    from agents.forge.github.client import Client

T = TypeVar("T")

PAGE = 100
_REMEMBERED = 200
_FORBIDDEN_SECONDS = 3600

_clients: dict[tuple[object, GitHubSettings], "asyncio.Task[Client]"] = {}
_apis: dict[tuple[object, GitHubSettings, str], "Api"] = {}
_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter[Any])


class _Page(NamedTuple):
    etag: str
    value: Any
    next: str | None


class _Permission(Shape):
    permission: str


def _make_client(settings: GitHubSettings) -> "Client":
    if not settings.signs_in:
        raise Problem(
            "Patchroom is not signed in to GitHub. Set github.token in patchroom.yaml (or run "
            "`patchroom init`) and restart. Without a token, give the repository's git URL or its folder."
        )
    from agents.forge.github.client import Client

    return Client(settings)


async def check_github(settings: GitHubSettings) -> str:
    """Who we are signed in as."""
    client = await asyncio.to_thread(_make_client, settings)
    try:
        return await client.login()
    finally:
        await client.close()


def api_for(settings: GitHubSettings, name: str) -> "Api":
    """The same one each time, since it remembers ETags."""
    return _apis.setdefault((asyncio.get_running_loop(), settings, name), Api(settings, name))


class Api:
    def __init__(self, settings: GitHubSettings, name: str) -> None:
        self.settings = settings
        self.name = name
        self.owner = name.partition("/")[0]
        self._pages: OrderedDict[tuple[str, object], _Page] = OrderedDict()
        self._forbidden_until: dict[object, float] = {}

    async def login(self) -> str:
        return await (await self._client()).login()

    async def about(self) -> About:
        return await self.get("", About)

    async def may_write(self, login: str) -> bool:
        try:
            found = await self.get(f"/collaborators/{quote(login)}/permission", _Permission)
        except Refused as refusal:
            if refusal.status != 404:
                raise
            return False
        return found.permission in ("admin", "write")

    async def get(self, path: str, shape: type[T], **query: object) -> T:
        value: T = (await self._page(self._url(path, query), shape, remember=True)).value
        return value

    async def pages(
        self, path: str, shape: type[T], *, remember: bool = True, **query: object
    ) -> AsyncIterator[T]:
        """Pages that hold much text are read without `remember`."""
        url: str | None = self._url(path, {"per_page": PAGE, **query})
        while url:
            page = await self._page(url, shape, remember)
            yield page.value
            url = page.next

    async def optional_pages(self, path: str, shape: type[T], **query: object) -> list[T]:
        """For what some tokens or plans can never read. Each refusal costs quota, so it is remembered."""
        if self._forbidden_until.get(shape, 0) > time.time():
            return []
        try:
            return [page async for page in self.pages(path, shape, remember=True, **query)]
        except Refused as refusal:
            if refusal.status not in (403, 404):
                raise
            self._forbidden_until[shape] = time.time() + _FORBIDDEN_SECONDS
            return []

    async def unless_gone(self, reading: Awaitable[T]) -> T | None:
        """None if what is read has been deleted, as spam is."""
        try:
            return await reading
        except Refused as refusal:
            if refusal.status not in (404, 410):
                raise
            # A token that has lost the whole repository gets a 404 too.
            await self.about()
            return None

    async def write(self, method: str, path: str, shape: type[T], **body: object) -> T:
        response = await (await self._client()).send(self.name, method, self._url(path, {}), json=body)
        value: T = _adapter(shape).validate_json(response.content)
        return value

    async def graphql(self, query: str, **variables: object) -> Any:
        url = self.settings.api_url.removesuffix("/v3") + "/graphql"
        client = await self._client()
        reply = (
            await client.send(self.name, "POST", url, json={"query": query, "variables": variables})
        ).json()
        if errors := reply.get("errors"):
            raise Refused(f"GitHub refused: {errors[0]['message'][:400].rstrip('.')}.")
        return reply["data"]

    async def tail(self, path: str, most: int) -> str:
        """The end of a text of any size."""
        import httpx

        response = await (await self._client()).send(self.name, "GET", self._url(path, {}), stream=True)
        chunks: deque[bytes] = deque(maxlen=16)
        try:
            async for chunk in response.aiter_bytes(most // 16):
                chunks.append(chunk)
        except httpx.HTTPError:
            raise Transient("The download from GitHub broke off.") from None
        finally:
            await response.aclose()
        return b"".join(chunks).decode("utf-8-sig", errors="replace")

    @property
    def git_url(self) -> str:
        return f"{self.settings.web_url}/{self.name}.git"

    async def git_environment(self) -> dict[str, str]:
        """In the environment the token is in no URL, file or process list. It goes to this owner only."""
        token = await (await self._client()).token(self.name)
        scope = f"{self.settings.web_url}/{self.owner}/"
        header = "Authorization: Basic " + b64encode(f"x-access-token:{token}".encode()).decode()
        # With a helper, a refused token would fall back on the person's own sign-in.
        return as_variables({f"http.{scope}.extraHeader": header, f"credential.{scope}.helper": ""})

    def _url(self, path: str, query: Mapping[str, object]) -> str:
        return f"{self.settings.api_url}/repos/{self.name}{path}" + (
            f"?{urlencode(sorted(query.items()))}" if query else ""
        )

    async def _page(self, url: str, shape: Any, remember: bool) -> _Page:
        known = self._pages.get((url, shape))
        headers = {"If-None-Match": known.etag} if known else {}
        response = await (await self._client()).send(self.name, "GET", url, headers)
        following = response.links.get("next", {}).get("url")
        if following:
            # The token follows a link only to the host that it was meant for.
            home = urlsplit(url)
            following = urlsplit(following)._replace(scheme=home.scheme, netloc=home.netloc).geturl()
        if known and response.status_code == 304:
            page = known
            # A full last page stays the same when another is added after it.
            if not page.next and isinstance(page.value, list) and len(page.value) == PAGE:
                self._pages.pop((url, shape), None)
                return await self._page(url, shape, remember)
        else:
            value = _adapter(shape).validate_json(response.content)
            page = _Page(response.headers.get("etag", ""), value, following)
        if remember and page.etag:
            self._pages[url, shape] = page
            self._pages.move_to_end((url, shape))
            if len(self._pages) > _REMEMBERED:
                self._pages.popitem(last=False)
        return page

    async def _client(self) -> "Client":
        key = (asyncio.get_running_loop(), self.settings)
        if key not in _clients:
            _clients[key] = asyncio.create_task(asyncio.to_thread(_make_client, self.settings))
        try:
            return await asyncio.shield(_clients[key])
        except Problem:
            _clients.pop(key, None)
            raise
