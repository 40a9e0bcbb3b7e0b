"""The `matrix` section of the settings."""

import re
from typing import Annotated, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator

from config.accounts import Account
from config.value import Value

EMBEDDED = "embedded"


def _user_id(text: str) -> str:
    if not re.fullmatch(r"@[^\s:]+:\S+", text):
        raise ValueError('write a whole Matrix id, such as "@ada:example.org"')
    return text


def _homeserver(text: str) -> str:
    address = text.strip().rstrip("/")
    if not re.fullmatch(r"(?i)(https?://)?([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?(/[\w./~-]*)?", address):
        raise ValueError("write embedded, a server name such as example.org, or https://matrix.example.org")
    return EMBEDDED if address.lower() == EMBEDDED else address


def _public_url(text: str) -> str:
    address = text.strip().rstrip("/")
    if not re.fullmatch(r"(?i)https://([\w.-]+|\[[\da-f:]+\])(:\d{1,5})?", address):
        raise ValueError("write the proxy's https address with no path, such as https://chat.example.org")
    return address.lower()


def _prefix(text: str) -> str:
    if not re.fullmatch(r"(?!_)[a-z0-9._=-]{0,100}", text):
        raise ValueError("use lower-case letters, digits, dots and dashes, such as patchroom-")
    return text


UserId = Annotated[str, AfterValidator(_user_id)]


class AccountSettings(Value):
    """An account that exists already."""

    user: UserId | None = Field(None, description="The account's Matrix id.")
    password: SecretStr | None = Field(None, description="Its password.")
    token: SecretStr | None = Field(None, description="An access token that no other client uses.")
    recovery_key: SecretStr | None = Field(
        None, description="Its recovery key, if another client has set up its encryption."
    )

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.user and not (self.password or self.token):
            raise ValueError(f"add a password or a token for {self.user}")
        if not self.user and (self.password or self.token or self.recovery_key):
            raise ValueError('add user, the Matrix id of the account, such as "@bot:example.org"')
        return self


class MatrixSettings(AccountSettings):
    """With `user`, that one account serves every role."""

    homeserver: Annotated[str, AfterValidator(_homeserver)] = Field(
        EMBEDDED, description="`embedded`, a URL, or a server name."
    )
    port: int = Field(8458, gt=0, lt=65536, description="The embedded homeserver's loopback port.")
    public_url: Annotated[str, AfterValidator(_public_url)] | None = Field(
        None, description="Where a reverse proxy serves the embedded homeserver, over TLS."
    )
    shared_secret: SecretStr | None = Field(None, description="Synapse's `registration_shared_secret`.")
    registration_token: SecretStr | None = Field(None, description="A token good for eight registrations.")
    accounts: dict[Account, AccountSettings] = Field({}, description="Accounts that exist, by role.")
    prefix: Annotated[str, AfterValidator(_prefix)] = Field(
        "patchroom-", description="Starts the name of each bot's account."
    )
    encrypt_rooms: bool = Field(True, description="Whether the rooms that the bots open are encrypted.")

    @model_validator(mode="after")
    def _has_an_account_for_each_role(self) -> Self:
        named = {role: account.user for role, account in self.accounts.items() if account.user}
        registers = self.shared_secret or self.registration_token
        if self.homeserver == EMBEDDED:
            if self.user or named or self.registration_token:
                raise ValueError("add homeserver, the server that these accounts are on, such as example.org")
        elif self.public_url:
            raise ValueError("public_url is for the embedded homeserver: remove it, or remove homeserver")
        elif self.user and (named or registers):
            raise ValueError("user runs every role: remove it, or accounts and the registration secrets")
        elif len(set(named.values())) < len(named):
            raise ValueError("two roles in accounts have one user. To share an account, set matrix.user")
        elif not (self.user or registers) and len(named) < len(Account):
            missing = ", ".join(role for role in Account if role not in named)
            raise ValueError(
                f"there is no account for {missing}. Add user and password (one account for all roles), "
                "shared_secret, registration_token or accounts, or run `patchroom init`"
            )
        return self
