"""Sends one event, once, encrypted if its room is."""

import asyncio
import hashlib
import struct
from dataclasses import dataclass

from nio.crypto import encrypt_attachment

from bot.matrix.api import MARKER, Json
from bot.matrix.bots import Bots
from bot.matrix.device import Device
from bot.matrix.directory import Directory
from bot.matrix.keys import ENCRYPTED

RELATION = "m.relates_to"
_PNG_SIZE_AT = 16


@dataclass(frozen=True)
class Attachment:
    name: str
    mime: str
    data: bytes


class Sender:
    def __init__(self, bots: Bots, directory: Directory) -> None:
        self._bots = bots
        self._directory = directory
        # Kept until the event is sent, so that a rate limit doesn't cost another upload.
        self._uploads: dict[tuple[str, bool], Json] = {}

    async def send(
        self, device: Device, room: str, event_type: str, content: Json, marker: str, file: Attachment | None
    ) -> str:
        encrypted = await self._directory.is_encrypted(device, room)
        if file:
            if (marker, encrypted) not in self._uploads:
                self._uploads[marker, encrypted] = await _upload(device, file, encrypted)
                # The room may have turned encrypted during the upload.
                return await self.send(device, room, event_type, content, marker, file)
            content = {"body": file.name} | content | self._uploads[marker, encrypted]
        if encrypted:
            relation = {RELATION: content[RELATION]} if RELATION in content else {}
            if event_type == "m.reaction":
                # A reaction is nothing but its relation, which Matrix keeps in clear.
                content = relation
            else:
                content = await self._encrypt(device, room, event_type, content) | relation
                event_type = ENCRYPTED
        transaction = hashlib.sha256(marker.encode()).hexdigest()[:32]
        body = content | {MARKER: marker}
        sent = await device.call("PUT", "rooms", room, "send", event_type, transaction, body=body)
        self._uploads.pop((marker, encrypted), None)
        return str(sent["event_id"])

    async def _encrypt(self, device: Device, room: str, event_type: str, content: Json) -> Json:
        members = await self._directory.members(device, room)
        # Bots never act on a bot's text, so they need no key for it.
        readers = [u for u, state in members.items() if state in ("join", "invite") and u not in self._bots]
        device.keys.learn(await self._directory.devices(device.call, room, readers))
        return await device.keys.encrypt(room, readers, event_type, content)


async def _upload(device: Device, file: Attachment, encrypted: bool) -> Json:
    described: Json = {
        "msgtype": "m.file",
        "filename": file.name,
        "info": {"mimetype": file.mime, "size": len(file.data)},
    }
    if file.mime == "image/png":
        width, height = struct.unpack_from(">II", file.data, _PNG_SIZE_AT)
        described |= {"msgtype": "m.image", "info": described["info"] | {"w": width, "h": height}}
    if not encrypted:
        return described | {"url": await device.upload(file.data, file.mime)}
    ciphertext, keys = await asyncio.to_thread(encrypt_attachment, file.data)
    return described | {"file": keys | {"url": await device.upload(ciphertext, "application/octet-stream")}}
