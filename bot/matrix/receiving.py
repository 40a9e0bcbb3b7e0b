"""Downloads a file that a person has shared."""

import asyncio
import re

from nio.crypto import decrypt_attachment
from nio.exceptions import EncryptionError

from bot.matrix.device import Device
from bot.matrix.events import SharedFile
from config.problem import Problem

_ADDRESS = re.compile(r"mxc://([\w\[][\w.:\[\]-]*)/([\w-]+)", re.ASCII)


async def download(device: Device, file: SharedFile, largest: int) -> bytes:
    """From our own homeserver only. The size that the sender states is not relied on."""
    if not (address := _ADDRESS.fullmatch(file.url)):
        raise Problem(f"{file.name} is not on a homeserver. Attach the file itself.")
    answer = await device.call(
        "GET", "media", "download", *address.groups(), under="/_matrix/client/v1", first_bytes=largest + 1
    )
    data: bytes = answer["data"]
    if len(data) > largest:
        raise Problem(f"{file.name} is over {largest:,} bytes. Is it the right file?")
    try:
        return await asyncio.to_thread(decrypt_attachment, data, *file.sealed) if file.sealed else data
    except (EncryptionError, ValueError):
        raise Problem(f"{file.name} can't be decrypted. Upload it again.") from None
