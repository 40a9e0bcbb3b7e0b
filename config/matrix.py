"""The `matrix` section of the settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field, SecretStr

from config.value import Value

EMBEDDED = "embedded"


def _user_id(text: str) -> str:
    if not re.fullmatch(r"@[^\s:]+:\S+", text):
        raise ValueError('write a whole Matrix id, such as "@ada:example.org"')
    return text


UserId = Annotated[str, AfterValidator(_user_id)]


class MatrixSettings(Value):
    homeserver: str = Field(EMBEDDED, description="`embedded`, a URL, or a server name.")
    port: int = Field(8458, gt=0, lt=65536, description="The embedded homeserver's loopback port.")
    shared_secret: SecretStr | None = Field(None, description="Synapse's `registration_shared_secret`.")
    prefix: str = Field("patchroom-", description="Starts the name of each bot's account.")
    encrypt_rooms: bool = Field(True, description="Whether the rooms that the bots open are encrypted.")
