"""The console's addresses. Every one but the sign-in steps passes through `_Console.page` or `.form`."""

import asyncio
import hmac
import importlib
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, closing
from functools import partial

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from agents.engine.crew import Crew
from bot.commands.declaration import Installation
from bot.web.console import boards, deciding, records, run, search
from bot.web.console.entrance import Entrance
from bot.web.console.rendering import HEADERS, render
from bot.web.console.visit import Visit, missing
from config.problem import Problem, as_problem
from storage import history, marks
from storage.database import Database, Tx, now

_Endpoint = Callable[[Request], Awaitable[Response]]

_LARGEST_FORM = 128 * 1024
# A page on which only the clocks have moved is drawn again this often.
_FRESH_FOR = 10_000


def _nowhere(visit: Visit, rest: str) -> Response:
    raise missing()


_PAGES: dict[str, Callable[..., Response]] = {
    "/": boards.portfolio,
    "/teams/{name}": boards.board,
    "/teams/{name}/{lane}": boards.lane,
    "/cards/{id}": boards.card,
    "/runs/{id}": run.page,
    "/runs/{id}/proof": records.bundle,
    "/runs/{id}/records": records.chain,
    "/runs/{id}/records/{place}": records.record,
    "/runs/{id}/records/{place}/diff": records.diff,
    "/runs/{id}/records/{place}/patch": records.patch,
    "/search": search.page,
    "/{rest:path}": _nowhere,
}


class _Console:
    def __init__(
        self, db: Database, reader: Database, installation: Installation, entrance: Entrance
    ) -> None:
        self._db = db
        self._reader = reader
        self._installation = installation
        self._entrance = entrance

    async def page(self, draw: Callable[..., Response], request: Request) -> Response:
        def drawn(tx: Tx) -> Response:
            if not (visit := self._visit(tx, request)):
                return self._entrance.closed(request)
            # The script of a live page sends this back, to ask whether there is anything new.
            version = f'"{history.version(tx)}-{now() // _FRESH_FOR}"'
            if request.headers.get("if-none-match") == version:
                return Response(status_code=304)
            try:
                response = draw(visit, **request.path_params)
            except HTTPException as refusal:
                return _trouble(refusal, visit)
            response.headers["ETag"] = version
            return response

        return await self._reader.read(drawn)

    async def form(
        self, act: Callable[[Visit, Request, Mapping[str, str]], Response], request: Request
    ) -> Response:
        self._entrance.require_own_origin(request)
        if not await self._reader.read(self._entrance.holder, request):
            return self._entrance.closed(request)
        if not 0 <= int(request.headers.get("content-length", -1)) <= _LARGEST_FORM:
            raise HTTPException(
                413, f"A form must state its size, which is at most {_LARGEST_FORM >> 10} kB."
            )
        async with request.form(max_files=0, max_fields=10) as sent:
            fields = {name: str(value) for name, value in sent.items()}

        def acted(tx: Tx) -> Response:
            if not (visit := self._visit(tx, request)):
                return self._entrance.closed(request)
            if not hmac.compare_digest(fields.get("token", "").encode(), visit.form_token.encode()):
                raise HTTPException(403, "That page is from another sign-in, so nothing was done. Reload it.")
            return act(visit, request, fields)

        return await self._db.write(acted)

    def sign_out(self, visit: Visit, request: Request, _: Mapping[str, str]) -> Response:
        return self._entrance.leave(visit.tx, request)

    def _visit(self, tx: Tx, request: Request) -> Visit | None:
        cookie = self._entrance.holder(tx, request)
        if not (cookie and cookie.person):
            return None
        token = self._entrance.form_token(request)
        return Visit(tx, self._installation, cookie.person, token, request.query_params)


def _trouble(error: Exception, visit: Visit | None = None) -> Response:
    if isinstance(error, HTTPException):
        code = error.status_code
        return render("trouble.html", code, visit=visit, code=code, text=error.detail)
    code = 409 if isinstance(error, Problem) else 500
    return render("trouble.html", code, code=code, text=str(as_problem(error)))


def _route(path: str, endpoint: _Endpoint, *methods: str) -> Route:
    async def guarded(request: Request) -> Response:
        try:
            response = await endpoint(request)
        except Exception as error:
            response = _trouble(error)
        response.headers.update(HEADERS)
        return response

    return Route(path, guarded, methods=methods)


@asynccontextmanager
async def mounted(crew: Crew, installation: Installation) -> AsyncIterator[ASGIApp]:
    web = crew.settings.web
    redactor = await crew.db.read(lambda tx: tx.redactor)
    # Pages are read and drawn on a connection and a thread of their own, so chat never waits behind one.
    with closing(await asyncio.to_thread(Database, installation.home.database, redactor)) as reader:
        home = await reader.read(marks.get, "installation")
        entrance = Entrance(crew.db, web, str(home))
        console = _Console(crew.db, reader, installation, entrance)
        routes = [
            _route("/sign-in/{secret}", entrance.link, "GET", "POST"),
            _route("/sign-out", partial(console.form, console.sign_out), "POST"),
            _route("/approvals/{id}", partial(console.form, deciding.decide), "POST"),
        ]
        if web.oidc:
            module = await asyncio.to_thread(importlib.import_module, "bot.web.console.oidc")
            oidc = await asyncio.to_thread(module.Oidc, crew.db, entrance, web.oidc, web.url)
            routes += [_route("/oidc/start", oidc.start, "GET"), _route("/oidc/callback", oidc.finish, "GET")]
        routes += [_route(path, partial(console.page, draw), "GET") for path, draw in _PAGES.items()]
        yield Starlette(routes=routes)
