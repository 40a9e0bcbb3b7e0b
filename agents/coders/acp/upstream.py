"""The model that an agent's requests are relayed to, and what its refusals mean."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Self

from genai_prices.data_snapshot import get_snapshot
from pydantic_ai import exceptions as failures

from agents.coders.endpoint import Endpoint
from config.model import ModelSettings
from config.problem import Problem

_GOOGLE = "https://generativelanguage.googleapis.com"
# Google refuses a key with a 400, OpenAI reports an empty account with a 429, and Anthropic with a 400.
_WRONG_KEY = re.compile("API_KEY_INVALID")
_NO_CREDIT = re.compile("insufficient_quota|credit balance")
_TOO_LONG = re.compile("(?i)context.(length|window)|prompt is too long|input token count")


class Family(StrEnum):
    """Whose API a model is served through."""

    OPENAI = "openai"
    ANTHROPIC = "anthropic"
    GOOGLE = "google"


@dataclass(frozen=True)
class Upstream:
    endpoint: Endpoint
    family: Family
    provider_name: str
    url: str
    sign_in: Mapping[str, str] = field(repr=False)
    """The headers that hold the key."""

    @classmethod
    def of(cls, settings: ModelSettings) -> Self:
        """Slow the first time: it loads the prices, and the provider's client, which knows the address."""
        get_snapshot()
        endpoint = Endpoint.of_model(settings)
        with endpoint.explained():
            if endpoint.provider_name == Family.GOOGLE:
                # Without its client, which nobody should have to install just to relay a request.
                url = (endpoint.url or _GOOGLE).rstrip("/").removesuffix("/v1beta")
                return cls(endpoint, Family.GOOGLE, "google", url, {"x-goog-api-key": endpoint.checked_key()})
            provider = endpoint.provider(endpoint.provider_name)
        families = {"AsyncOpenAI": Family.OPENAI, "AsyncAnthropic": Family.ANTHROPIC}
        if not (family := families.get(type(provider.client).__name__)):
            raise Problem(
                f"An agent's requests can't be relayed to {endpoint.provider_name}. If it has an OpenAI-"
                f"compatible API, set the coder's `model` to openai:{endpoint.name} and its `model_base_url`."
            )
        return cls(
            endpoint, family, provider.name, provider.base_url.rstrip("/"), provider.client.auth_headers
        )

    def refusal(self, status: int, text: str, headers: Mapping[str, str]) -> tuple[Problem, bool]:
        """What to tell a person, and whether it is final. An agent may get round any other by itself."""
        body: object = text
        with suppress(ValueError):
            body = json.loads(text)
        category: type[failures.ModelRequestRejectedError | failures.ModelQuotaExceededError] | None = None
        if status in (401, 403) or _WRONG_KEY.search(text):
            category = failures.ModelAuthenticationError
        elif status == 402 or _NO_CREDIT.search(text):
            category = failures.ModelQuotaExceededError
        final = category is not None
        if status == 400 and _TOO_LONG.search(text):
            category = failures.ModelContextWindowExceededError
        error = failures.ModelHTTPError.for_category(
            category, status_code=status, model_name=self.endpoint.name, body=body, headers=headers
        )
        return self.endpoint.refusal(error), final

    def outage(self, said: str) -> Problem:
        return self.endpoint.refusal(failures.ModelAPIError(self.endpoint.name, said))
