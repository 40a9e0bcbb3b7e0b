"""The span of a request to a model, in OpenTelemetry's names for generative AI."""

import json
from collections.abc import Sequence
from contextlib import AbstractContextManager
from functools import cache

from pydantic_ai.messages import ModelMessage, ModelRequest, ModelResponse
from pydantic_ai.models.instrumented import InstrumentationSettings
from pydantic_core import to_jsonable_python

from agents.coders.endpoint import Endpoint
from agents.jobs.channel import Usage
from agents.traces.spans import Span, listeners, span
from config.telemetry import wants_prompts


def model_span(endpoint: Endpoint, operation: str = "chat") -> AbstractContextManager[Span]:
    about = {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": endpoint.provider_name,
        "gen_ai.request.model": endpoint.name,
    }
    return span(f"{operation} {endpoint.name}", about, outbound=True)


def note_prompt(call: Span, messages: Sequence[ModelMessage]) -> None:
    if listeners and wants_prompts():
        call.attributes["gen_ai.input.messages"] = _conventional(messages)
        if isinstance(last := messages[-1], ModelRequest) and last.instructions:
            call.attributes["gen_ai.system_instructions"] = [{"type": "text", "content": last.instructions}]


def note_answer(call: Span, response: ModelResponse) -> None:
    call.attributes |= response.usage.opentelemetry_attributes()
    call.attributes["gen_ai.response.model"] = response.model_name
    if response.finish_reason:
        call.attributes["gen_ai.response.finish_reasons"] = (response.finish_reason,)
    if listeners and wants_prompts():
        call.attributes["gen_ai.output.messages"] = _conventional([response])


def note_relayed(call: Span, request: bytes, usage: Usage | None, *, failed: bool) -> None:
    """An ACP agent's request is in its provider's own form, and the answer streams past unkept."""
    note_usage(call, usage)
    if failed:
        call.error = ""
    if listeners and wants_prompts():
        call.attributes["patchroom.request.body"] = json.loads(request)


def note_usage(call: Span, usage: Usage | None) -> None:
    if usage:
        call.attributes["patchroom.tokens"] = usage.tokens
        if not usage.unpriced_tokens:
            call.attributes["patchroom.cost"] = usage.micro_usd / 1e6


def _conventional(messages: Sequence[ModelMessage]) -> object:
    return to_jsonable_python(_converter().messages_to_otel_messages(list(messages)))


@cache
def _converter() -> InstrumentationSettings:
    return InstrumentationSettings(include_binary_content=False)
