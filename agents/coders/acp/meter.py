"""Reads what one relayed request used from its answer, as that goes by."""

import json
from contextlib import suppress
from typing import Any

from pydantic_ai.messages import ModelResponse
from pydantic_ai.usage import RequestUsage

from agents.coders.acp.requests import Outbound
from agents.coders.acp.upstream import Family, Upstream
from agents.coders.model import estimated_usage, reported_usage
from agents.jobs.channel import Usage

# Each event of a stream wraps a few characters in this many more.
_EVENT_WRAPPING = 150


class Meter:
    def __init__(self, upstream: Upstream, request: Outbound) -> None:
        self.error = ""
        """A stream can fail after its status said that all was well."""
        self._upstream = upstream
        self._request = request
        self._key = "usageMetadata" if upstream.family == Family.GOOGLE else "usage"
        self._counts: dict[str, Any] = {}
        self._characters = len(request.body)
        self._unread = b""

    def read_stream(self, chunk: bytes) -> None:
        *lines, self._unread = (self._unread + chunk).split(b"\n")
        for line in lines:
            if line.startswith(b"data:"):
                self.read(line.removeprefix(b"data:"))

    def read(self, document: bytes) -> None:
        """A whole answer, or one event. Counts in a stream are totals so far, so the latest stands."""
        self._characters += max(len(document) - _EVENT_WRAPPING, 4)
        with suppress(ValueError, AttributeError):
            event = json.loads(document)
            inner = next(
                (part for key in ("message", "response") if isinstance(part := event.get(key), dict)), event
            )
            if error := inner.get("error") or (event.get("type") == "error" and event):
                self.error = str(error.get("message") or error if isinstance(error, dict) else error)
            counts = inner.get(self._key) or {}
            self._counts |= {name: count for name, count in counts.items() if count}

    def usage(self) -> Usage:
        """Where the server counts nothing, or is cut short, the size of the exchange stands in."""
        upstream = self._upstream
        if not self._counts:
            return estimated_usage(self._characters)
        zeros = dict.fromkeys(("input_tokens", "output_tokens", "prompt_tokens", "completion_tokens"), 0)
        counted = RequestUsage.extract(
            {self._key: zeros | self._counts},
            provider=upstream.provider_name,
            provider_url=upstream.url,
            provider_fallback=upstream.family,
            api_flavor=self._request.flavor,
        )
        response = ModelResponse(
            [],
            usage=counted,
            model_name=upstream.endpoint.name,
            provider_name=upstream.provider_name,
            provider_url=upstream.url,
        )
        return reported_usage(response) or estimated_usage(self._characters)
