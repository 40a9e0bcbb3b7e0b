"""What lets a browser or a program in. Only the digests of the secrets are stored."""

import hashlib
from enum import StrEnum

from config.value import Value
from storage.database import Tx, now
from storage.table import Table


class CredentialKind(StrEnum):
    LINK = "link"
    COOKIE = "cookie"
    PERSONAL_TOKEN = "personal"
    RUN_TOKEN = "run"


class Credential(Value):
    """Bound to a person, to a run, or to both. It ends with the person's last right, and with the run."""

    id: int = 0
    kind: CredentialKind
    person: str | None = None
    run: int | None = None
    # The token that this one was made with, and ends with.
    parent: int | None = None
    label: str = ""
    created_at: int
    expires_at: int


_table = Table("credentials", Credential)


def add(tx: Tx, credential: Credential) -> Credential:
    _table.delete(tx, "expires_at <= ?", now())
    return _table.insert(tx, credential)


def add_secret(tx: Tx, id: int, secret: str) -> None:
    tx.execute("INSERT INTO credential_digests VALUES (?, ?)", (_digest(secret), id))


def find(tx: Tx, id: int) -> Credential | None:
    return _table.first(tx, "id = ? AND expires_at > ?", id, now())


def with_secret(tx: Tx, secret: str) -> Credential | None:
    id = tx.value("SELECT credential FROM credential_digests WHERE digest = ?", _digest(secret))
    return find(tx, id) if id else None


def of_person(tx: Tx, person: str, *kinds: CredentialKind) -> list[Credential]:
    """Oldest first. With no kind, of every kind."""
    held = _table.select(tx, "person = ? AND expires_at > ? ORDER BY id", person, now())
    return [credential for credential in held if not kinds or credential.kind in kinds]


def of_run(tx: Tx, run: int) -> list[Credential]:
    return _table.select(tx, "run = ? AND expires_at > ? ORDER BY id", run, now())


def remove(tx: Tx, *ended: Credential) -> None:
    for credential in ended:
        _table.delete(tx, "id = ?", credential.id)


def _digest(secret: str) -> str:
    """A secret is 256 random bits, so it needs neither salt nor a slow hash."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
