"""The `github` section of the settings, and what each team does on GitHub."""

import re
from pathlib import Path
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, model_validator

from config.units import Seconds
from config.value import Value

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def _api_url(text: str) -> str:
    url = urlsplit(text.strip().rstrip("/"))
    if not url.hostname or url.username or url.scheme not in ("https", "http"):
        raise ValueError("write an address such as https://github.example.org/api/v3")
    if url.scheme == "http" and url.hostname not in _LOOPBACK:
        raise ValueError("use https, or the token would cross the network unencrypted")
    if url.hostname in ("github.com", "www.github.com"):
        return "https://api.github.com"
    # Enterprise Server always serves its API there, and people tend to give the front page.
    return url.geturl() + ("" if url.path or url.hostname.startswith("api.") else "/api/v3")


def _secret(secret: SecretStr | None) -> SecretStr | None:
    """An empty variable sets nothing, and a pasted secret often ends in a line break."""
    text = secret.get_secret_value().strip() if secret else ""
    return SecretStr(text) if text else None


_Secret = Annotated[SecretStr | None, AfterValidator(_secret)]


class GitHubSettings(Value):
    token: _Secret = Field(None, description="A personal access token.")
    app_id: str = Field("", description="The id or client id of a GitHub App, in place of a token.")
    private_key_file: Path | None = Field(None, description="The App's private key, as GitHub gave it.")
    webhook_secret: _Secret = Field(None, description="Turns the webhook on.")
    api_url: Annotated[str, AfterValidator(_api_url)] = Field(
        "https://api.github.com", description="For GitHub Enterprise Server."
    )
    poll: Seconds = Field(60, description="How often each repository is asked for news.")

    @model_validator(mode="after")
    def _one_way_to_sign_in(self) -> Self:
        if self.token and not re.fullmatch(r"[!-~]+", self.token.get_secret_value()):
            raise ValueError("the token holds a space or a character that no token has. Copy it again")
        if self.token and self.app_id:
            raise ValueError("set either token or app_id, not both")
        if bool(self.app_id) != bool(self.private_key_file):
            raise ValueError("a GitHub App needs both app_id and private_key_file")
        return self

    @property
    def signs_in(self) -> bool:
        return bool(self.token or self.app_id)

    @property
    def web_url(self) -> str:
        """Where the same GitHub serves its pages and git."""
        url = urlsplit(self.api_url)
        return f"{url.scheme}://{url.netloc if url.path else url.netloc.removeprefix('api.')}"

    @property
    def host(self) -> str:
        return urlsplit(self.web_url).hostname or ""
