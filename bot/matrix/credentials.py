"""What is kept about one bot account, and how it gets a session when it has none."""

import hmac
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from bot.matrix.api import Api, Json, NotMatrix
from bot.matrix.registration import (
    NameTaken,
    Session,
    adopt_token,
    log_in,
    register_with_secret,
    register_with_token,
)
from config.matrix import AccountSettings, MatrixSettings
from config.private_file import write_private
from config.problem import Problem, Transient
from config.value import Value


class Kept(Value):
    user_id: str = ""
    device_id: str = ""
    access_token: str = ""
    password: str = Field("", description="Only of an account that we registered.")
    published: str = Field("", description="The fingerprint of the keys uploaded for this device.")
    signed: Json = Field({}, description="The device's public keys, once they are cross-signed.")
    master_key: str = ""
    self_signing_key: str = ""
    has_profile: bool = False


class Credentials:
    def __init__(self, path: Path, name: str, given: AccountSettings, settings: MatrixSettings) -> None:
        self.path = path
        self.name = name
        self.given = given
        self._settings = settings
        self.kept = Kept.model_validate_json(path.read_bytes()) if path.exists() else Kept()

    def keep(self, **changes: Any) -> None:
        self.kept = self.kept.but(**changes)
        write_private(self.path, self.kept.model_dump_json(indent=2))

    @property
    def password(self) -> str:
        return self.given.password.get_secret_value() if self.given.password else self.kept.password

    async def sign_in(self, api: Api) -> None:
        session = await (self._as_given(api) if self.given.user else self._as_registered(api))
        another = {} if session.device_id == self.kept.device_id else {"published": "", "signed": {}}
        self.keep(**session.model_dump(), **another)

    async def _as_given(self, api: Api) -> Session:
        if self.given.token:
            try:
                return await adopt_token(api, self.name, self.given.token.get_secret_value())
            except Problem as problem:
                if isinstance(problem, Transient) or not self.given.password:
                    raise
        return await log_in(api, self.name, self.password, self.kept.device_id)

    async def _as_registered(self, api: Api) -> Session:
        if self.kept.user_id:
            return await log_in(api, self.name, self.password, self.kept.device_id)
        try:
            return await self._register(api)
        except NameTaken as taken:
            # It may be our own: made just before a crash, or by a home that was lost.
            try:
                return await log_in(api, self.name, self.password)
            except Transient:
                raise
            except Problem:
                raise taken from None

    async def _register(self, api: Api) -> Session:
        if self._settings.shared_secret:
            secret = self._settings.shared_secret.get_secret_value()
            self.keep(password=_strong(hmac.new(secret.encode(), self.name.encode(), "sha256").hexdigest()))
            with suppress(NotMatrix):
                return await register_with_secret(api, self.name, self.password, secret)
            raise Problem(
                f"{api.url} doesn't serve /_synapse/admin, which matrix.shared_secret needs. Use Synapse's "
                "own address, or matrix.registration_token."
            )
        assert self._settings.registration_token, "The settings' validator allows nothing else."
        # Other people hold the same registration token, so the password can't be derived from it.
        self.keep(password=self.password or _strong(secrets.token_hex(32)))
        token = self._settings.registration_token.get_secret_value()
        return await register_with_token(api, self.name, self.password, token)


def _strong(random: str) -> str:
    """Also passes a policy that wants both cases, a digit and a symbol."""
    return f"Pr1-{random}"
