"""The `web` section of the settings."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from config.value import Value


def _address(text: str) -> str:
    found = re.fullmatch(r"(?:[\w.-]+|\[[0-9a-fA-F:]+\]):(\d{1,5})", text)
    if not found or not 0 < int(found[1]) < 65536:
        raise ValueError("write HOST:PORT, such as 127.0.0.1:8470")
    return text


class WebSettings(Value):
    listen: Annotated[str, AfterValidator(_address)] = Field(
        "127.0.0.1:8470", description="The address of the webhook."
    )
