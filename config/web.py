"""The `web` section of the settings."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr

from config.address import HOST, Address
from config.matrix import UserId
from config.value import Value

_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


def _origin(text: str) -> str:
    """As a browser writes it in an `Origin` header."""
    found = re.fullmatch(rf"((https?)://{HOST})(:\d{{1,5}})?/?", text.strip().lower())
    if not found:
        raise ValueError("write a scheme and a host with no path, such as https://patchroom.example.org")
    usual = found[3] == {"http": ":80", "https": ":443"}[found[2]]
    return found[1] + ("" if usual else found[3] or "")


def _issuer(text: str) -> str:
    parts = urlsplit(text)
    local = parts.scheme == "http" and parts.hostname in ("localhost", "127.0.0.1", "::1")
    if not (local or (parts.scheme == "https" and parts.hostname)):
        raise ValueError("write the provider's https address, such as https://accounts.google.com")
    return text


class OidcSettings(Value):
    issuer: Annotated[str, AfterValidator(_issuer)] = Field(description="The provider's issuer address.")
    client_id: str = Field(description="Patchroom's id at the provider.")
    client_secret: SecretStr = Field(description="Its secret.")
    claim: str = Field("email", description="The claim that names a person. An email must be verified.")
    people: dict[str, UserId] = Field(
        {}, description="The Matrix id for each value of the claim. If empty, the claim is the Matrix id."
    )


class WebSettings(Value):
    listen: Address = Field(
        "127.0.0.1:8470", description="The address of the console, `/mcp` and the webhook."
    )
    public_url: Annotated[str, AfterValidator(_origin)] | None = Field(
        None, description="Where people reach that address, such as your TLS proxy. Links start with it."
    )
    oidc: OidcSettings | None = Field(None, description="Sign-in to the console through OpenID Connect.")

    @property
    def local_url(self) -> str:
        """For a program on this machine."""
        host, _, port = self.listen.rpartition(":")
        return _origin(f"http://{ {'0.0.0.0': '127.0.0.1', '[::]': '[::1]'}.get(host, host) }:{port}")

    @property
    def url(self) -> str:
        return self.public_url or self.local_url

    def answers_to(self, host: str) -> bool:
        """Whether a `Host` header is ours. Any port will do, since a tunnel or a container changes it."""
        ours = (*_LOOPBACK, *(_without_port(urlsplit(url).netloc) for url in (self.url, self.local_url)))
        return _without_port(host.lower()) in ours


def _without_port(host: str) -> str:
    return re.sub(r":\d+\Z", "", host)
