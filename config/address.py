"""`HOST:PORT`, as the settings write it."""

import re
from typing import Annotated

from pydantic import AfterValidator

HOST = r"(?:[a-z\d_.-]+|\[[\da-f:]+\])"


def _checked(written: str) -> str:
    text = written.strip().lower()
    found = re.fullmatch(rf"{HOST}:(\d{{1,5}})", text)
    if not found or not 0 < int(found[1]) < 65536:
        raise ValueError("write HOST:PORT, such as 127.0.0.1:8470")
    return text


Address = Annotated[str, AfterValidator(_checked)]
AddressOrEmpty = Annotated[str, AfterValidator(lambda text: text and _checked(text))]


def host_and_port(address: str) -> tuple[str, int]:
    """As a socket takes them."""
    host, _, port = address.rpartition(":")
    return host.strip("[]"), int(port)
