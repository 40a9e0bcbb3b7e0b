"""Where a model is served, and what to tell a person when it can't be used."""

import inspect
import re
import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Self

from pydantic_ai import exceptions as failures
from pydantic_ai.providers import Provider, infer_provider, infer_provider_class

from config.model import ModelSettings
from config.problem import Problem, Transient, did_you_mean
from config.redaction import Redactor

_COMMON_PROVIDERS = ("anthropic", "deepseek", "google", "groq", "mistral", "ollama", "openai", "openrouter")
_NO_KEY = "none"
_LONGEST_QUOTE = 300


class ContextFull(Problem):
    """The prompt is more than the model takes."""


@dataclass(frozen=True, repr=False)
class Endpoint:
    setting: str
    provider_name: str
    name: str
    url: str

    @classmethod
    def of_model(cls, settings: ModelSettings) -> Self:
        return cls._parse("model", settings.model, settings.model_base_url)

    @classmethod
    def of_embeddings(cls, settings: ModelSettings) -> Self:
        shared = _split(settings.model)[0] in ("", _split(settings.embedding_model)[0])
        url = settings.embedding_base_url or (settings.model_base_url if shared else "")
        return cls._parse("embedding_model", settings.embedding_model, url)

    @classmethod
    def _parse(cls, setting: str, written: str, url: str) -> Self:
        provider_name, name = _split(written)
        if not name:
            raise Problem(
                f"Set `{setting}` to provider:name, such as openai:{written.strip(' :') or 'NAME'}. "
                "The provider of any OpenAI-compatible server is openai."
            )
        return cls(setting, provider_name, name, url)

    def __str__(self) -> str:
        return f"{self.provider_name}:{self.name}"

    def provider(self, _: str) -> Provider[Any]:
        """pydantic-ai's `provider_factory`."""
        kind = self._kind()
        key = self._key()
        if not (key.isascii() and key.isprintable()):
            raise Problem(f"{self._key_variable()} holds characters that no key has. Copy the key again.")
        make: Callable[..., Provider[Any]] = kind
        if not self.url:
            if key:
                return make(api_key=key)
            if kind.credential_env_vars:
                raise Problem(f"{self} needs a key. Export {self._key_variable()} and restart Patchroom.")
            return infer_provider(self.provider_name)
        accepted = inspect.signature(kind).parameters
        if "base_url" not in accepted:
            raise Problem(
                f"The provider {self.provider_name} has a fixed address. Remove the base URL, or set "
                f"`{self.setting}` to openai:{self.name}."
            )
        url = self.url.rstrip("/")
        if self.provider_name == "anthropic":
            url = url.removesuffix("/v1")  # Its client adds this; OpenAI's doesn't.
        return make(base_url=url, **({"api_key": key or _NO_KEY} if kind.credential_env_vars else {}))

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
            raise self._refusal(error) from None
        except failures.UserError as error:
            raise Problem(f"{self} can't be used as it is set: {self._quote(error.message)}") from None
        except failures.ContentFilterError:
            raise Problem(f"The content filter of {self} refused this work. Try another model.") from None
        except failures.UnexpectedModelBehavior as error:
            raise self._garbled(error.message) from None

    def _refusal(self, error: failures.ModelAPIError) -> Problem:
        status = error.status_code if isinstance(error, failures.ModelHTTPError) else 0
        said = self._quote(_message_in(error.body) or error.message)
        where = self._quote(f"{self} at {self.url}" if self.url else str(self))
        if isinstance(error, failures.ModelAuthenticationError) or status == 401:
            # Not quoted: providers repeat a part of the key, which no redactor can know.
            return Problem(
                f"{where} refused the key. Export one that may use this model as {self._key_variable()}, "
                "and restart Patchroom."
            )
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

    def _key(self) -> str:
        # A key from a file often ends in a line break, which an HTTP header can't hold.
        return (self._kind().credential_from_env() or "").strip()

    def _key_variable(self) -> str:
        return next(iter(self._kind().credential_env_vars), "the provider's key variable")

    def _quote(self, text: str) -> str:
        return " ".join(Redactor([self._key()]).text(text).split())[:_LONGEST_QUOTE].rstrip(".")


def _split(written: str) -> tuple[str, str]:
    provider_name, _, name = written.partition(":")
    return provider_name.strip().lower(), name.strip()


def _message_in(body: object) -> str:
    if isinstance(body, dict):
        return _message_in(body.get("error") or body.get("message"))
    return body if isinstance(body, str) else ""
