"""Which of an agent's requests may leave the sandbox, and in what form."""

import json
import re
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from agents.coders.acp.upstream import Family, Upstream
from config.problem import Problem

# The provider runs every other kind itself: a web search or a remote MCP server would be a way out.
_OWN_TOOL = re.compile(
    r"function|custom|namespace|local_shell|apply_patch|tool_search\w*|(bash|text_editor)_\d+"
)
# These reach the web, choose another model, or go on spending after the answer.
_DROPPED = ("mcp_servers", "web_search_options", "plugins", "models", "fallbacks", "background", "container")
_FETCHED = ("url", "image_url", "file_url", "fileUri", "file_uri")


@dataclass(frozen=True)
class Outbound:
    url: str
    body: bytes
    flavor: str
    """genai-prices' name for the shape of the answer."""
    aside: bool
    """It offers no tools, so it is not the work's next step: agents ask for titles and summaries too."""


def outbound(upstream: Upstream, path: str, written: bytes) -> Outbound:
    """Whichever model the agent names, the request goes to the one that is configured."""
    try:
        body = json.loads(written)
        if not isinstance(body, dict):
            raise ValueError
        place, flavor = _route(upstream, path, body)
        _keep_inside(body, upstream.family)
        return Outbound(upstream.url + place, json.dumps(body).encode(), flavor, aside="tools" not in body)
    except (ValueError, RecursionError):
        raise Problem("A request must be a JSON object.") from None


def _route(upstream: Upstream, path: str, body: dict[str, Any]) -> tuple[str, str]:
    name = upstream.endpoint.name
    if upstream.family == Family.GOOGLE:
        body.pop("model", None)
        if asked := re.fullmatch(r"/v1(?:beta)?/models/[^:]+:(generateContent|streamGenerateContent)", path):
            query = "?alt=sse" if asked[1].startswith("stream") else ""
            return f"/v1beta/models/{quote(name, safe='')}:{asked[1]}{query}", "default"
    body["model"] = name
    match upstream.family, path:
        case Family.ANTHROPIC, "/v1/messages":
            return path, "default"
        case Family.OPENAI, "/v1/responses":
            return "/responses", "responses"
        case Family.OPENAI, "/v1/chat/completions":
            if body.get("stream"):
                body["stream_options"] = {"include_usage": True}
            return "/chat/completions", "chat"
    raise Problem(f"Only requests for a reply, in the API of {upstream.endpoint}, are relayed.")


def _keep_inside(body: dict[str, Any], family: Family) -> None:
    for key in _DROPPED:
        body.pop(key, None)
    tools = body.pop("tools", None)
    if _names_an_address(body):
        raise Problem("The provider may not be asked to fetch an address.")
    if isinstance(tools, list) and (own := [tool for tool in tools if _is_own(tool, family)]):
        body["tools"] = own
    elif tools:
        body.pop("tool_choice", None)


def _is_own(tool: object, family: Family) -> bool:
    if not isinstance(tool, dict):
        return False
    if family == Family.GOOGLE:
        return tool.keys() <= {"functionDeclarations", "function_declarations"}
    return bool(_OWN_TOOL.fullmatch(str(tool.get("type") or "custom")))


def _names_an_address(value: object) -> bool:
    if isinstance(value, list):
        return any(map(_names_an_address, value))
    # In a tool's arguments and results, an address is only text.
    if not isinstance(value, dict) or value.get("type") == "tool_use":
        return False
    return any(
        not inner.startswith("data:")
        if key in _FETCHED and isinstance(inner, str)
        else _names_an_address(inner)
        for key, inner in value.items()
        if key not in ("functionCall", "functionResponse")
    )
