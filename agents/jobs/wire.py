"""The lines of JSON that pass between the pool and its worker."""

import asyncio
import json
import socket
from collections.abc import AsyncIterator
from typing import Any

from pydantic import SecretStr
from pydantic_core import to_jsonable_python

_LONGEST_LINE = 2**26


class Wire:
    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._reader = reader
        self._writer = writer

    @classmethod
    async def over(cls, end: socket.socket) -> "Wire":
        return cls(*await asyncio.open_unix_connection(sock=end, limit=_LONGEST_LINE))

    def send(self, **fields: object) -> None:
        if not self._writer.is_closing():
            self._writer.write(json.dumps(fields, default=_plain).encode() + b"\n")

    async def lines(self) -> AsyncIterator[dict[str, Any]]:
        """Ends when the other side has gone."""
        try:
            while (line := await self._reader.readline()).endswith(b"\n"):
                yield json.loads(line)
        except ConnectionError:
            return

    def close(self) -> None:
        self._writer.close()


def _plain(value: object) -> object:
    return value.get_secret_value() if isinstance(value, SecretStr) else to_jsonable_python(value)
