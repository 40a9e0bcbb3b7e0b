"""One device's end-to-end encryption, on nio's Olm machine."""

import asyncio
import logging
import secrets
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from nio import EncryptionError, KeysClaimResponse, KeysQueryResponse, KeysUploadResponse
from nio.crypto import Olm, OlmDevice
from nio.events import DummyEvent, MegolmEvent, OlmEvent, ToDeviceEvent
from unpaddedbase64 import encode_base64

from bot.matrix.api import Call, Json, Refused, to_json
from bot.matrix.key_store import KeyStore

MEGOLM = "m.megolm.v1.aes-sha2"
ENCRYPTED = "m.room.encrypted"
ONE_TIME_KEY = "signed_curve25519"
CLAIM_AGAIN_AFTER = 30

# What nio and vodozemac raise for keys and messages that another device got wrong.
_MALFORMED = (
    EncryptionError,
    ValueError,
    LookupError,
    TypeError,
    AttributeError,
    StopIteration,
    RecursionError,
)

log = logging.getLogger(__name__)

DeviceLists = Mapping[str, Json]
"""For each user, the keys of each device, as the homeserver lists them."""


class _Olm(Olm):  # type: ignore[misc]
    """Sends our signed device keys along with each room key, as Matrix 1.15 asks.

    A client can then tell whose key it is before it has listed our devices, and after ours is gone.
    """

    introduction: Callable[[], Json]

    def _olm_encrypt(
        self, session: Any, recipient_device: OlmDevice, message_type: str, content: Json
    ) -> Json:
        payload = {
            "type": message_type,
            "content": content,
            "sender": self.user_id,
            "sender_device": self.device_id,
            "keys": {"ed25519": self.account.identity_keys["ed25519"]},
            "recipient": recipient_device.user_id,
            "recipient_keys": {"ed25519": recipient_device.ed25519},
        }
        payload |= {"sender_device_keys": keys} if (keys := self.introduction()) else {}
        kind, ciphertext = session.encrypt(to_json(payload).decode()).to_parts()
        self.save_session(recipient_device.curve25519, session)
        return {
            "algorithm": self._olm_algorithm,
            "sender_key": self.account.identity_keys["curve25519"],
            "ciphertext": {recipient_device.curve25519: {"type": kind, "body": encode_base64(ciphertext)}},
        }


class Keys:
    def __init__(
        self, call: Call, path: Path, user_id: str, device_id: str, introduction: Callable[[], Json]
    ) -> None:
        self._call = call
        self._store = KeyStore(path, user_id, device_id)
        self._olm = _Olm(user_id, device_id, self._store)
        self._olm.introduction = introduction
        self._learnt: dict[str, Json] = {}
        self._stale: set[str] = set()
        self._claimed_at: dict[str, float] = {}
        self._sharing: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self.fingerprint: str = self._olm.account.identity_keys["ed25519"]

    def close(self) -> None:
        self._store.database.close()

    async def publish(self, one_time_keys_left: int = 0) -> None:
        self._olm.uploaded_key_count = one_time_keys_left
        keys = self._olm.share_keys()
        # Saved first, or a crash would leave the homeserver handing out keys that we don't hold.
        self._olm.save_account()
        await self._call("POST", "keys", "upload", body=keys)
        self._olm.handle_response(KeysUploadResponse(0, self._olm.account.max_one_time_keys))

    async def take_in(self, sync: Json) -> None:
        """Stores the keys that a sync brought, refills one-time keys, and replaces broken sessions."""
        for raw in sync.get("to_device", {}).get("events", ()):
            self._receive(raw)
        try:
            # A count that has reached zero is left out.
            await self._tend(sync.get("device_one_time_keys_count", {}).get(ONE_TIME_KEY, 0))
        except Refused as refusal:
            # Not worth going deaf for.
            log.warning("Can't renew the keys of %s: %s", self._olm.user_id, refusal.reason)

    async def _tend(self, left: int) -> None:
        if left <= self._olm.account.max_one_time_keys // 2:
            await self.publish(left)
        await self._claim(list(self._olm.wedged_devices))
        while self._olm.outgoing_to_device_messages:
            message = self._olm.outgoing_to_device_messages.pop(0)
            await self._send_to_devices(message.type, message.as_dict())

    def _receive(self, raw: Json) -> None:
        # One transaction: a message can be decrypted only once, so its key is kept with the ratchet's step.
        with self._store.database.atomic("IMMEDIATE"):
            if not self._store.note_delivery(to_json(raw)):
                return
            event = None
            try:
                event = ToDeviceEvent.parse_event(raw)
                if isinstance(event, OlmEvent) and isinstance(self._olm.decrypt_event(event), DummyEvent):
                    # The other device has replaced a broken session, so it may have missed our room keys.
                    self._stale |= self._olm.outbound_group_sessions.keys()
            except _MALFORMED as error:
                log.warning("Can't read a key from %s: %s", raw.get("sender"), error)
                if isinstance(event, OlmEvent):
                    self._olm._mark_device_for_unwedging(event.sender, event.sender_key)

    def learn(self, lists: DeviceLists) -> None:
        for user, devices in lists.items():
            if self._learnt.get(user) == devices:
                continue
            sound = {name: keys for name, keys in devices.items() if self._signs_itself(user, name, keys)}
            self._olm.handle_response(KeysQueryResponse({user: sound}, {}))
            # nio never takes back a device that was once missing from the list.
            for name in sound.keys() & self._olm.device_store[user].keys():
                self._olm.device_store[user][name].deleted = False
            self._learnt[user] = devices

    def _signs_itself(self, user: str, name: str, keys: Json) -> bool:
        with suppress(*_MALFORMED):
            return bool(self._olm.verify_json(dict(keys), keys["keys"][f"ed25519:{name}"], user, name))
        return False

    async def encrypt(self, room: str, readers: Iterable[str], event_type: str, content: Json) -> Json:
        users = list(readers)
        async with self._sharing[room]:
            await self._share(room, users)
            session = self._olm.outbound_group_sessions[room]
            # Not nio's group_encrypt, whose escapes make text in most languages three times as large.
            plaintext = to_json({"type": event_type, "content": content, "room_id": room}).decode()
            return {
                "algorithm": MEGOLM,
                "ciphertext": session.encrypt(plaintext),
                "session_id": session.id,
                "sender_key": self._olm.account.identity_keys["curve25519"],
                "device_id": self._olm.device_id,
            }

    async def _share(self, room: str, users: list[str]) -> None:
        olm = self._olm
        devices = {(user, d.id): d for user in users for d in olm.device_store.active_user_devices(user)}
        session = olm.outbound_group_sessions.get(room)
        if room in self._stale or not session or session.expired or session.users_shared_with - set(devices):
            self._stale.discard(room)
            olm.create_outbound_group_session(room)
            session = olm.outbound_group_sessions[room]
        await self._claim([d for d in devices.values() if not olm.session_store.get(d.curve25519)])
        # For a session that counts as shared, nio would make a new one rather than add a device.
        session.shared = False
        for reached, messages in olm.share_group_session_parallel(room, users):
            await self._send_to_devices(ENCRYPTED, messages)
            session.users_shared_with |= reached
        session.shared = True

    async def _claim(self, devices: list[OlmDevice]) -> None:
        """Opens a session with each device. One that has no key left isn't asked at every message."""
        now = time.monotonic()
        due = [d for d in devices if now >= self._claimed_at.get(d.curve25519, -1e9) + CLAIM_AGAIN_AFTER]
        if not due:
            return
        wanted: defaultdict[str, Json] = defaultdict(dict)
        for device in due:
            wanted[device.user_id][device.id] = ONE_TIME_KEY
        claimed = await self._call("POST", "keys", "claim", body={"one_time_keys": wanted, "timeout": 10_000})
        for device in due:
            self._claimed_at[device.curve25519] = now
            with suppress(*_MALFORMED):
                key = claimed["one_time_keys"][device.user_id][device.id]
                self._olm.handle_response(KeysClaimResponse({device.user_id: {device.id: key}}, {}))

    async def _send_to_devices(self, event_type: str, messages: Json) -> None:
        await self._call("PUT", "sendToDevice", event_type, secrets.token_hex(12), body=messages)

    def has_key(self, room: str, event: Json) -> bool:
        return self._olm.inbound_group_store.find(room, event["content"]["session_id"]) is not None

    def decrypt(self, room: str, event: Json) -> Json | None:
        """None without the key, and unless the key came from a device of the event's sender."""
        content = event["content"]
        session = self._olm.inbound_group_store.find(room, content["session_id"])
        for device in self._olm.device_store[event["sender"]].values() if session else ():
            if (device.curve25519, device.ed25519) == (session.sender_key, session.ed25519):
                # The event needn't name its device, and isn't believed if it does.
                origin = {"sender_key": device.curve25519, "device_id": device.id}
                with suppress(*_MALFORMED):
                    sealed = MegolmEvent.from_dict(event | {"content": content | origin})
                    opened: Json = self._olm.decrypt_megolm_event(sealed, room).source
                    if opened["room_id"] == room:
                        # The sender chose all that was encrypted, so who and when come from outside it.
                        outside = {name: event[name] for name in ("event_id", "sender", "origin_server_ts")}
                        return outside | {"type": opened["type"], "content": opened["content"]}
        return None
