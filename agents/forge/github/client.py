"""Requests to GitHub. The only module that imports githubkit."""

import asyncio
import time
from collections.abc import AsyncGenerator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from typing import Any, NamedTuple

import httpx
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_pem_private_key
from githubkit import AppAuthStrategy, BaseAuthStrategy, GitHubCore, UnauthAuthStrategy
from githubkit.cache import MemCacheStrategy
from githubkit.exception import RateLimitExceeded, RequestError, RequestFailed
from githubkit.throttling import LocalThrottler

from agents.forge.refusals import Outage, Refused
from config.github import GitHubSettings
from config.problem import Problem

_API_VERSION = "2022-11-28"
_TIMEOUT = 30
_AT_ONCE = 8
_SECONDARY_LIMIT_SECONDS = 60
_TOKEN_MARGIN = 600
_GOES_ON = "Work that is under way goes on by itself afterwards."


class _Kit(GitHubCore[BaseAuthStrategy]):
    """githubkit keeps its connections only within one task. This keeps them for all."""

    def __init__(self, auth: BaseAuthStrategy, api_url: str) -> None:
        super().__init__(
            auth,
            base_url=api_url,
            user_agent="Patchroom",
            timeout=_TIMEOUT,
            http_cache=False,
            # The default one is shared, and would hand a new key the old key's signature.
            cache_strategy=MemCacheStrategy(),
            # It would repeat a write that failed with a 5xx, which may well have been made.
            auto_retry=False,
            throttler=LocalThrottler(_AT_ONCE),
        )
        self.http = httpx.AsyncClient(**self._get_client_defaults())

    @asynccontextmanager
    async def get_async_client(self) -> AsyncGenerator[httpx.AsyncClient, None]:
        yield self.http


class _Lease(NamedTuple):
    token: str
    until: float


class Client:
    """Making one blocks for a moment. It is then shared by every team."""

    def __init__(self, settings: GitHubSettings) -> None:
        self._settings = settings
        self._kit = _Kit(UnauthAuthStrategy(), settings.api_url)
        self._app = _Kit(_app(settings), settings.api_url) if settings.app_id else None
        self._leases: dict[str, _Lease] = {}
        self._leasing = asyncio.Lock()
        self._limited_until: dict[str, float] = {}
        self._login = ""

    async def close(self) -> None:
        for kit in filter(None, (self._kit, self._app)):
            await kit.http.aclose()

    async def login(self) -> str:
        """The author of whatever we write."""
        if not self._login and self._app:
            self._login = (await self._request(self._app, "", "GET", "/app")).json()["slug"] + "[bot]"
        elif not self._login:
            self._login = (await self.send("", "GET", "/user")).json()["login"]
        return self._login

    async def token(self, repository: str) -> str:
        if self._app is None:
            return self._settings.token.get_secret_value() if self._settings.token else ""
        async with self._leasing:
            lease = self._leases.get(_account(repository))
            if lease is None or lease.until < time.time():
                lease = self._leases[_account(repository)] = await self._lease(self._app, repository)
        return lease.token

    async def send(
        self, repository: str, method: str, url: str, headers: Mapping[str, str] = {}, **options: Any
    ) -> httpx.Response:
        headers = {**headers, "Authorization": f"Bearer {await self.token(repository)}"}
        try:
            return await self._request(self._kit, repository, method, url, headers, **options)
        except Refused as refusal:
            if refusal.status == 401 and _account(repository) in self._leases:
                del self._leases[_account(repository)]
                raise Outage("GitHub no longer takes the App's token. A new one is fetched.") from None
            raise

    async def _lease(self, app: _Kit, repository: str) -> _Lease:
        installation = await self._request(app, repository, "GET", f"/repos/{repository}/installation")
        path = f"/app/installations/{installation.json()['id']}/access_tokens"
        granted = (await self._request(app, repository, "POST", path)).json()
        return _Lease(
            granted["token"], datetime.fromisoformat(granted["expires_at"]).timestamp() - _TOKEN_MARGIN
        )

    async def _request(
        self,
        kit: _Kit,
        repository: str,
        method: str,
        url: str,
        headers: Mapping[str, str] = {},
        **options: Any,
    ) -> httpx.Response:
        # Asking while limited can get a sign-in banned.
        quota = _account(repository) if self._app else ""
        if (left := self._limited_until.get(quota, 0) - time.time()) > 0:
            raise _rate_limit(left)
        try:
            headers = {**headers, "X-GitHub-Api-Version": _API_VERSION}
            response = (await kit.arequest(method, url, headers=headers, **options)).raw_response
        except RequestFailed as failure:
            problem = self._explain(failure, repository)
            if isinstance(problem, Outage) and problem.retry_after:
                self._limited_until[quota] = time.time() + problem.retry_after
            raise problem from None
        except RequestError as error:
            # The error's own text can hold the request's headers.
            cause = type(error.exc).__name__
            raise Outage(
                f"GitHub can't be reached at {self._settings.api_url} ({cause}). {_GOES_ON}"
            ) from None
        if response.status_code == 200 and not options.get("stream") and not _is_json(response):
            raise Outage(f"{self._settings.api_url} doesn't answer as GitHub's API. Check github.api_url.")
        return response

    def _explain(self, failure: RequestFailed, repository: str) -> Problem:
        response = failure.response.raw_response
        status, said = response.status_code, _said(response)
        if isinstance(failure, RateLimitExceeded):
            return _rate_limit(failure.retry_after.total_seconds() + 1)
        if status == 429 or (status == 403 and "rate limit" in said.lower()):
            return _rate_limit(_SECONDARY_LIMIT_SECONDS)
        if status >= 500:
            return Outage(f"GitHub is answering with server errors. {_GOES_ON}")
        who = "the App" if self._app else "the token"
        if status == 401 and self._app:
            remedy = "Check github.app_id, github.private_key_file and this machine's clock, then restart."
            return Refused(f"GitHub doesn't accept the App's sign-in. {remedy}", status)
        if status == 401:
            remedy = "Put a new one in github.token and restart."
            return Refused(f"GitHub doesn't accept the token: it is wrong or has expired. {remedy}", status)
        if status == 403:
            needed = response.headers.get("x-accepted-github-permissions") or "`repo`"
            remedy = f"Give {who} the permission {needed}."
            return Refused(f"GitHub refuses access to {repository or 'the API'} ({said}). {remedy}", status)
        if status == 404:
            path = response.request.url.path.rpartition("/repos/")[2].removesuffix("/installation")
            remedy = "the App is installed on it" if self._app else "the token can see it"
            return Refused(f"GitHub can't find {path}. Check the name, and that {remedy}.", status)
        return Refused(f"GitHub refused: {said}.", status)


def _account(repository: str) -> str:
    """An App has one token and one quota for each account that installed it."""
    return repository.partition("/")[0].lower()


def _app(settings: GitHubSettings) -> AppAuthStrategy:
    assert settings.private_key_file
    try:
        key = settings.private_key_file.expanduser().read_text(encoding="utf-8-sig")
        load_pem_private_key(key.encode(), password=None)
    except (OSError, ValueError, TypeError, UnsupportedAlgorithm):
        raise Problem(
            f"{settings.private_key_file} is not a readable private key. Generate one on the App's page, "
            "and name that file in github.private_key_file."
        ) from None
    return AppAuthStrategy(settings.app_id, key)


def _rate_limit(seconds: float) -> Outage:
    return Outage(f"GitHub's rate limit is reached. {_GOES_ON}", max(seconds, 1))


def _is_json(response: httpx.Response) -> bool:
    return "json" in response.headers.get("content-type", "")


def _said(response: httpx.Response) -> str:
    try:
        reply = response.json()
    except ValueError:
        return response.reason_phrase
    parts = [reply, reply.get("details"), *reply.get("errors", ())]
    texts = [part.get("message") if isinstance(part, dict) else part for part in parts]
    return " ".join(": ".join(filter(None, texts)).split())[:400].rstrip(".")
