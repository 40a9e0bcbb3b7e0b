"""One bot account's session: signed in, its keys published and signed, and mended when it is revoked."""

import asyncio
import logging
import time
from contextlib import suppress
from importlib.resources import files
from typing import Any

from bot.matrix.api import Api, Json, Refused
from bot.matrix.credentials import Credentials
from bot.matrix.keys import Keys
from config.accounts import Account
from config.problem import Problem, Transient

RETRY_REFUSED_AFTER = 300

log = logging.getLogger(__name__)


class Device:
    def __init__(self, api: Api, credentials: Credentials, role: Account, display_name: str) -> None:
        self.role = role
        self.credentials = credentials
        self._api = api
        self._display_name = display_name
        self._keys: dict[str, Keys] = {}
        self._preparing = asyncio.Lock()
        self._prepared = False
        self._failure: Problem | None = None
        self._retry_at = 0.0

    @property
    def user_id(self) -> str:
        return self.credentials.kept.user_id

    @property
    def keys(self) -> Keys:
        device_id = self.credentials.kept.device_id
        if not device_id:
            raise self._signed_out()
        if device_id not in self._keys:
            path = self.credentials.path.with_suffix(".db")
            self._keys[device_id] = Keys(
                self.call, path, self.user_id, device_id, lambda: self.credentials.kept.signed
            )
        return self._keys[device_id]

    def close(self) -> None:
        for keys in self._keys.values():
            keys.close()

    async def call(self, method: str, *path: str, **options: Any) -> Json:
        token = self.credentials.kept.access_token
        if not token:
            raise self._signed_out()
        try:
            return await self._api.call(method, *path, token=token, **options)
        except Refused as refusal:
            if refusal.code != "M_UNKNOWN_TOKEN":
                raise
            if token == self.credentials.kept.access_token:
                log.warning("The token of %s was revoked.", self.user_id)
                self._forget_session(keep_device=bool(refusal.answer.get("soft_logout")))
            raise self._signed_out() from None

    async def upload(self, data: bytes, mime: str) -> str:
        answer = await self.call(
            "POST", "upload", under="/_matrix/media/v3", body=data, mime=mime, timeout=300
        )
        return str(answer["content_uri"])

    async def prepare(self) -> None:
        """Does whatever is still missing. After the first start that is nothing, and needs no server."""
        async with self._preparing:
            if self._prepared:
                return
            # Each refused login counts against the account's limit.
            wait = self._retry_at - time.monotonic()
            if self._failure and wait > 0:
                failure = self._failure
                raise Transient(str(failure), wait) if isinstance(failure, Transient) else failure
            try:
                await self._prepare()
            except Problem as problem:
                wait = (problem.retry_after or 0) if isinstance(problem, Transient) else RETRY_REFUSED_AFTER
                self._failure, self._retry_at = problem, time.monotonic() + wait
                raise
            self._prepared = True

    async def _prepare(self) -> None:
        credentials = self.credentials
        if credentials.kept.published and credentials.kept.published != self.keys.fingerprint:
            log.warning("The key store of %s was lost. Signing in as a new device.", self.user_id)
            self._forget_session(keep_device=False)
        if not credentials.kept.access_token:
            await credentials.sign_in(self._api)
        if not credentials.kept.published:
            await self._publish()
        if not credentials.kept.signed:
            await self._cross_sign()
        if not credentials.kept.has_profile:
            await self._fill_profile()

    def _signed_out(self) -> Transient:
        return Transient(f"{self.user_id} was signed out, and is signing in again.", retry_after=0)

    def _forget_session(self, *, keep_device: bool) -> None:
        self._prepared = False
        device = {} if keep_device else {"device_id": "", "published": "", "signed": {}}
        self.credentials.keep(access_token="", **device)

    async def listed_keys(self) -> tuple[Json | None, Json | None]:
        """This device's keys and the account's self-signing key, as others see them."""
        listed = await self.call("POST", "keys", "query", body={"device_keys": {self.user_id: []}})
        device = listed["device_keys"].get(self.user_id, {}).get(self.credentials.kept.device_id)
        return device, listed.get("self_signing_keys", {}).get(self.user_id)

    def _is_mine(self, device: Json) -> bool:
        return bool(device["keys"].get(f"ed25519:{device['device_id']}") == self.keys.fingerprint)

    async def _publish(self) -> None:
        listed, _ = await self.listed_keys() if self.credentials.given.token else (None, None)
        if listed and not self._is_mine(listed):
            self._forget_session(keep_device=False)
            raise Problem(
                f"The token of {self.user_id} belongs to another client's session, whose encryption it would "
                "break. Give the account's password instead, or a token from a login of its own."
            )
        await self.keys.publish()
        self.credentials.keep(published=self.keys.fingerprint)

    async def _cross_sign(self) -> None:
        # The signing library is needed once in a device's life, so a usual start doesn't load it.
        from bot.matrix.cross_signing import SigningKey, publish_identity, recover_self_signing, sign_device

        credentials, user = self.credentials, self.user_id
        device, identity = await self.listed_keys()
        master, signing = (
            SigningKey(credentials.kept.master_key),
            SigningKey(credentials.kept.self_signing_key),
        )
        if not identity or signing.public not in identity["keys"].values():
            if identity and credentials.given.user:
                # Somebody else's identity is never replaced: their other sessions depend on it.
                if not credentials.given.recovery_key:
                    return
                recovery_key = credentials.given.recovery_key.get_secret_value()
                signing = await recover_self_signing(self.call, user, recovery_key)
            else:
                credentials.keep(master_key=master.seed, self_signing_key=signing.seed)
                try:
                    await publish_identity(self.call, user, master, signing, credentials.password)
                except Refused as refusal:
                    log.warning("Can't publish an identity for %s: %s", user, refusal.reason)
                    return
        if device and self._is_mine(device):
            credentials.keep(signed=await sign_device(self.call, signing, device))

    async def _fill_profile(self) -> None:
        """A name or a picture that a person chose stays."""
        user = self.user_id
        with suppress(Refused):
            profile = await self.call("GET", "profile", user)
            if profile.get("displayname") in (None, user[1:].partition(":")[0]):
                await self.call(
                    "PUT", "profile", user, "displayname", body={"displayname": self._display_name}
                )
            if not profile.get("avatar_url"):
                picture = files("bot.matrix").joinpath("avatars", f"{self.role}.png").read_bytes()
                address = await self.upload(picture, "image/png")
                await self.call("PUT", "profile", user, "avatar_url", body={"avatar_url": address})
        self.credentials.keep(has_profile=True)
