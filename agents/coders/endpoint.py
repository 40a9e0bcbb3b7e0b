"""Where a model is served, and what to tell a person when it can't be used."""

import inspect
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from pydantic import SecretStr
from pydantic_ai import exceptions as failures
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from config.model import ModelSettings
from config.problem import Problem, Transient, did_you_mean
from config.redaction import Redactor

_COMMON_PROVIDERS = ("anthropic", "deepseek", "google", "groq", "mistral", "ollama", "openai", "openrouter")
_GOOGLE_KEYS = ("GOOGLE_API_KEY", "GEMINI_API_KEY")
_NO_KEY = "none"
_LONGEST_QUOTE = 300


class ContextFull(Problem):
    """The prompt is more than the model takes."""


@dataclass(frozen=True)
class Endpoint:
    setting: str
    provider_name: str
    name: str
    url: str = ""
    key: SecretStr | None = None

    @classmethod
    def of_model(cls, settings: ModelSettings) -> Self:
        return cls("model", *_split("model", settings.model), settings.model_base_url, settings.model_api_key)

    @classmethod
    def of_embeddings(cls, settings: ModelSettings) -> Self:
        """The model's key goes only where the model is."""
        provider_name, name = _split("embedding_model", settings.embedding_model)
        same_provider = not settings.model or cls.of_model(settings).provider_name == provider_name
        if same_provider and settings.embedding_base_url in ("", settings.model_base_url):
            return cls(
                "embedding_model", provider_name, name, settings.model_base_url, settings.model_api_key
            )
        return cls("embedding_model", provider_name, name, settings.embedding_base_url)

    def __str__(self) -> str:
        return f"{self.provider_name}:{self.name}"

    def provider(self, _: str) -> Provider[Any]:
        """pydantic-ai's `provider_factory`."""
        kind, key = self._kind(), self.checked_key()
        accepted = inspect.signature(kind).parameters
        arguments: dict[str, Any] = {}
        if "api_key" in accepted and (key or kind.credential_env_vars):
            arguments["api_key"] = key or _NO_KEY
        if self.url:
            if "base_url" not in accepted:
                raise Problem(
                    f"The provider {self.provider_name} takes no base URL. Remove it, or set "
                    f"`{self.setting}` to openai:{self.name}."
                )
            # Anthropic's client adds the version; the others expect it in the address.
            version = "/v1" if self.provider_name == "anthropic" else ""
            arguments["base_url"] = self.url.rstrip("/").removesuffix(version)
        return kind(**arguments) if arguments else infer_provider(self.provider_name)

    def checked_key(self) -> str:
        key = self._key()
        if not (key.isascii() and key.isprintable()):
            raise Problem(f"The key for {self} holds characters that no key has. {self._set_the_key()}")
        if self._key_variables() and not key and not self.url:
            raise Problem(f"{self} needs a key. {self._set_the_key()}")
        return key

    def redacted(self, text: str) -> str:
        return Redactor([self._key()]).text(text)

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns the library's failures into Problems. The cause is dropped, since it can hold the key."""
        try:
            yield
        except ImportError as error:
            extra = re.search(r"pydantic-ai-slim\[[\w,-]+\]", str(error))
            needed = extra[0] if extra else f"pydantic-ai-slim[{self.provider_name}]"
            line = shlex.join([sys.executable, "-m", "pip", "install", needed])
            raise Problem(f"{self} needs a package that isn't installed. Run: {line}") from None
        except failures.ModelAPIError as error:
            raise self.refusal(error) from None
        except failures.UserError as error:
            raise Problem(f"{self} can't be used as it is set: {self._quote(error.message)}") from None
        except failures.ContentFilterError:
            raise Problem(f"The content filter of {self} refused this work. Try another model.") from None
        except (failures.UnexpectedModelBehavior, TypeError, AttributeError) as error:
            # Anthropic's client takes any JSON for a message, and trips over it later.
            raise self._garbled(str(error)) from None

    def refusal(self, error: failures.ModelAPIError) -> Problem:
        status = error.status_code if isinstance(error, failures.ModelHTTPError) else 0
        said = self._quote(_message_in(error.body) or error.message)
        where = self._quote(f"{self} at {self.url}" if self.url else str(self))
        if isinstance(error, failures.ModelAuthenticationError) or status == 401:
            # Not quoted: providers repeat a part of the key, which no redactor can know.
            return Problem(f"{where} refused the key, or the key may not use it. {self._set_the_key()}")
        if isinstance(error, failures.ModelQuotaExceededError) or status == 402:
            return Problem(f"The account for {where} has no credit left ({said}). Add some, then retry.")
        if isinstance(error, failures.ModelContextWindowExceededError) or status == 413:
            return ContextFull(f"The prompt is too long for {where} ({said}). Give it a larger context.")
        if isinstance(error, failures.ModelNotFoundError) or status == 404:
            also = ", and that the address is whole: most end in /v1" if self.url else ""
            return Problem(f"{where} was not found ({said}). Check the name in `{self.setting}`{also}.")
        if isinstance(error, failures.ModelRateLimitError) or status == 429:
            return Transient(f"{where} is limiting our requests ({said}).", error.retry_after)
        if isinstance(error, failures.ModelRequestRejectedError) or (
            status < 500 and status not in (0, 408, 409)
        ):
            return Problem(f"{where} refused the request ({said}). Check `{self.setting}` and its account.")
        if isinstance(error, failures.UnexpectedModelBehavior):
            return self._garbled(said)
        return Transient(f"{where} isn't answering ({said}). Check that it is running.", error.retry_after)

    def _garbled(self, said: str) -> Problem:
        also = " Check that the base URL is the API's: most end in /v1." if self.url else ""
        return Transient(f"{self} sent an answer that can't be read ({self._quote(said)}).{also}")

    def _kind(self) -> type[Provider[Any]]:
        try:
            return infer_provider_class(self.provider_name)
        except ValueError:
            hint = did_you_mean(self.provider_name, _COMMON_PROVIDERS)
            raise Problem(
                f"`{self.setting}` names the unknown provider {self.provider_name}.{hint} "
                f"For an OpenAI-compatible server, write openai:{self}."
            ) from None

    def _key_variables(self) -> tuple[str, ...]:
        """Google's are named here because an ACP agent uses them with no client of ours installed."""
        return _GOOGLE_KEYS if self.provider_name == "google" else self._kind().credential_env_vars

    def _key(self) -> str:
        found = filter(None, map(os.environ.get, self._key_variables()))
        key = self.key.get_secret_value() if self.key else next(found, "")
        # A key from a file often ends in a line break, which an HTTP header can't hold.
        return key.strip()

    def _set_the_key(self) -> str:
        places = ["`model_api_key`"] if self.key or self.setting == "model" else []
        if not self.key:
            places += self._key_variables()[:1]
        return f"Set {' or '.join(places) or 'its variable'}, and restart Patchroom."

    def _quote(self, text: str) -> str:
        return " ".join(self.redacted(text).split())[:_LONGEST_QUOTE].rstrip(".")


def _split(setting: str, written: str) -> tuple[str, str]:
    provider_name, _, name = (part.strip() for part in written.partition(":"))
    if not name:
        raise Problem(
            f"Set `{setting}` to provider:name, such as openai:{provider_name or 'NAME'}. "
            "The provider of any OpenAI-compatible server is openai."
        )
    return provider_name.lower(), name


def _message_in(body: object) -> str:
    if isinstance(body, dict):
        return _message_in(body.get("error") or body.get("message"))
    return body if isinstance(body, str) else ""
