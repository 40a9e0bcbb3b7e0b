"""The `jobs` section of the settings, which the bots and each `patchroom worker` read alike."""

import re
from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from config.address import Address, AddressOrEmpty
from config.units import Seconds
from config.value import Value

SHORTEST_KEY = 32


def checked_queue(text: str) -> str:
    if not re.fullmatch(r"[\w.-]{0,100}", text):
        raise ValueError("write up to 100 letters, digits, dots, dashes and underscores")
    return text


QueueName = Annotated[str, AfterValidator(str.strip), AfterValidator(checked_queue)]
File = Annotated[Path, AfterValidator(Path.expanduser)]


class JobSettings(Value):
    temporal: AddressOrEmpty = Field(
        "", description="Temporal's `HOST:PORT`. Empty: jobs run on this machine."
    )
    namespace: str = Field("default", min_length=1, description="The Temporal namespace.")
    queue: QueueName = Field("patchroom", min_length=1, description="The queue of teams that name none.")
    api_key: SecretStr | None = Field(None, description="Temporal's API key. It turns `tls` on.")
    tls: bool = Field(False, description="Whether Temporal is reached over TLS.")
    tls_ca: File | None = Field(None, description="The PEM file of a private authority. It turns `tls` on.")
    tls_cert: File | None = Field(None, description="The PEM file of our certificate, for mutual TLS.")
    tls_key: File | None = Field(None, description="The PEM file of that certificate's key.")
    listen: Address = Field("127.0.0.1:8471", description="Where the bots wait for workers.")
    bots: AddressOrEmpty = Field("", description="Where a worker reaches the bots. Empty: `listen`.")
    key: SecretStr | None = Field(
        None,
        min_length=SHORTEST_KEY,
        description="The secret that the bots and their workers share. Empty: `worker.key` in the home.",
    )
    heartbeat: Seconds = Field(
        30, description="How long a worker may be silent before its jobs run elsewhere."
    )

    @model_validator(mode="after")
    def _certificate_has_its_key(self) -> Self:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise ValueError("`tls_cert` and `tls_key` go together. Set both, or neither")
        return self
