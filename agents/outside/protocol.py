"""Answers one HTTP request with the MCP SDK. Nothing is kept between two, so a restart ends no session."""

import json
from collections.abc import Sequence
from functools import cache
from importlib.metadata import version
from typing import Any, Protocol

import mcp_types as types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import Receive, Scope, Send

from agents.offer import Offer
from config.problem import as_problem
from storage.table import Json

LARGEST_REQUEST = 4 * 2**20

_version = cache(version)


class Toolbox(Protocol):
    """What one token can do."""

    @property
    def instructions(self) -> str: ...

    async def offers(self) -> Sequence[Offer]: ...

    async def call(self, name: str, arguments: Json) -> Json | Sequence[str]:
        """Data, or texts. A `Problem` becomes a result that the model reads, and can act on."""


def bearer(scope: Scope) -> str:
    scheme, _, token = Headers(scope=scope).get("authorization", "").strip().partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def refusal(status: int, why: str) -> JSONResponse:
    """As a JSON-RPC error, whose message clients show."""
    headers = {401: {"www-authenticate": "Bearer"}, 429: {"retry-after": "1"}}.get(status)
    error = {"code": types.INVALID_REQUEST, "message": why}
    return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, status, headers)


async def answer(toolbox: Toolbox, scope: Scope, receive: Receive, send: Send) -> None:
    async def list_tools(*_: Any) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_listed(offer) for offer in await toolbox.offers()])

    async def call_tool(_: Any, call: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            result = await toolbox.call(call.name, call.arguments or {})
        except Exception as error:
            return types.CallToolResult(content=[_text(str(as_problem(error)))], is_error=True)
        if isinstance(result, dict):
            shown = _text(json.dumps(result, ensure_ascii=False))
            return types.CallToolResult(content=[shown], structured_content=result)
        return types.CallToolResult(content=list(map(_text, result)))

    server: Server[Any] = Server(
        "patchroom",
        version=_version("patchroom"),
        instructions=toolbox.instructions,
        # No tool takes an argument in a header. Without this, each call would list them all to find that out.
        get_tool_input_schema=lambda _: None,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )
    manager = StreamableHTTPSessionManager(
        server, json_response=True, stateless=True, max_request_body_size=LARGEST_REQUEST
    )
    async with manager.run():
        await manager.handle_request(scope, receive, send)


def _listed(offer: Offer) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=offer.read_only, destructive_hint=offer.destroys)
    return types.Tool(
        name=offer.name, description=offer.description, input_schema=offer.parameters, annotations=hints
    )


def _text(text: str) -> types.TextContent:
    return types.TextContent(type="text", text=text)
