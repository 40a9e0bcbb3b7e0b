"""Requests to a model, and what each one cost."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import anyio
from genai_prices.data_snapshot import get_snapshot
from pydantic_ai.direct import model_request
from pydantic_ai.embeddings import EmbeddingResult, infer_embedding_model
from pydantic_ai.messages import ModelMessage, ModelMessagesTypeAdapter, ModelRequest, ModelResponse
from pydantic_ai.models import Model, ModelRequestParameters, infer_model
from pydantic_ai.tools import ToolDefinition

from agents.coders import prompts
from agents.coders.endpoint import Endpoint
from agents.jobs.channel import Usage
from agents.traces.models import model_span, note_answer, note_prompt, note_usage
from config.model import ModelLimits, ModelSettings
from config.problem import Transient
from config.units import show_duration

CHARACTERS_A_TOKEN = 4
_MODELS_KEPT = 16
_CHECK_SECONDS = 120
_EMBEDDED_CHARACTERS = 8000
_EMBEDDED_AT_ONCE = 32


@dataclass(frozen=True)
class Connection:
    endpoint: Endpoint
    model: Model
    limits: ModelLimits

    @property
    def context(self) -> int:
        """The size of prompt, in tokens, to stay near."""
        window = self.model.context_window
        return min(self.limits.context, window * 2 // 3) if window else self.limits.context

    async def ask(
        self, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition] = (), retries: int = 0
    ) -> ModelResponse:
        """Only a tool loop sends a prompt twice, so only then is it worth the price of caching."""
        with model_span(self.endpoint) as span, self.endpoint.explained():
            note_prompt(span, messages)
            response = await model_request(
                self.model,
                messages,
                model_settings={"max_retries": retries, "cache": len(tools) > 1},
                model_request_parameters=ModelRequestParameters(function_tools=list(tools)),
                instrument=False,
            )
            note_answer(span, response)
            note_usage(span, reported_usage(response))
            return response

    async def ask_once(self, request: ModelRequest, seconds: int) -> ModelResponse:
        try:
            return await asyncio.wait_for(self.ask([request]), seconds)
        except TimeoutError:
            raise Transient(f"{self.endpoint} gave no answer in {show_duration(seconds)}.") from None


async def connect(settings: ModelSettings) -> Connection:
    endpoint = Endpoint.of_model(settings)
    model = await asyncio.to_thread(_model, endpoint, asyncio.get_running_loop())
    return Connection(endpoint, model, settings.model_limits)


@lru_cache(_MODELS_KEPT)
def _model(endpoint: Endpoint, _: asyncio.AbstractEventLoop) -> Model:
    """Sharing a client spares each job a TLS context and a handshake. Its sockets belong to one loop."""
    # `openai:` means the Responses API, which few other servers have.
    compatible = endpoint.provider_name == "openai" and endpoint.url
    with endpoint.explained():
        return infer_model(f"openai-chat:{endpoint.name}" if compatible else str(endpoint), endpoint.provider)


def usage_of(messages: Sequence[ModelMessage], response: ModelResponse) -> Usage:
    """Where the server counts nothing, the size of the exchange stands in, so that limits still hold."""
    return reported_usage(response) or estimated_usage(
        len(ModelMessagesTypeAdapter.dump_json([*messages, response]))
    )


def reported_usage(response: ModelResponse | EmbeddingResult) -> Usage | None:
    if not (tokens := response.usage.total_tokens):
        return None
    with suppress(LookupError, ValueError):
        price = response.usage.cost or response.cost().total_price
        return Usage(requests=1, tokens=tokens, micro_usd=round(price * 1_000_000))
    return Usage(requests=1, tokens=tokens, unpriced_tokens=tokens)


def estimated_usage(characters: int) -> Usage:
    tokens = characters // CHARACTERS_A_TOKEN
    return Usage(requests=1, tokens=tokens, unpriced_tokens=tokens)


async def preload(settings: ModelSettings) -> None:
    """Pays, without sending anything, for what would otherwise delay the first request."""
    if settings.model:
        await connect(settings)
        # The last imports the backend that the HTTP client runs on.
        for load in (prompts.compile_all, get_snapshot, anyio.get_available_backends):
            await asyncio.to_thread(load)


async def check_model(settings: ModelSettings) -> None:
    connection = await connect(settings)
    request = ModelRequest.user_text_prompt("Reply with the word ok.")
    await connection.ask_once(request, min(_CHECK_SECONDS, settings.model_limits.time))


async def embed(
    settings: ModelSettings, texts: Sequence[str], spent: Callable[[Usage], None] = lambda _: None
) -> list[list[float]]:
    """One vector for each text, from its beginning if it is long."""
    endpoint = Endpoint.of_embeddings(settings)
    inputs = [text[:_EMBEDDED_CHARACTERS] or " " for text in texts]
    vectors: list[list[float]] = []
    with endpoint.explained():
        provider = await asyncio.to_thread(endpoint.provider, endpoint.provider_name)
        model = await asyncio.to_thread(
            infer_embedding_model, str(endpoint), provider_factory=lambda _: provider
        )
        async with provider:
            for start in range(0, len(inputs), _EMBEDDED_AT_ONCE):
                with model_span(endpoint, "embeddings") as span, endpoint.explained():
                    batch = inputs[start : start + _EMBEDDED_AT_ONCE]
                    result = await model.embed(batch, input_type="document")
                    span.attributes |= result.usage.opentelemetry_attributes()
                spent(reported_usage(result) or estimated_usage(sum(map(len, batch))))
                vectors += map(list, result.embeddings)
    return vectors
