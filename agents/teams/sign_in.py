"""Secrets that stand for a person or a run outside chat. They give no right of their own."""

import secrets

from agents.messages.post import Address, Message, post
from agents.messages.rooms import direct
from agents.teams import people
from config.problem import Problem
from storage import credentials, marks, rooms, runs
from storage.credentials import Credential, CredentialKind
from storage.database import Tx, now
from storage.grants import Rank

_WEB_TROUBLE = "web trouble"


class Secret(Message):
    """A DM that carries a credential's secret. That is made as the message leaves, and is never stored."""

    credential: int
    secret: str = ""


def issue(
    tx: Tx,
    kind: CredentialKind,
    seconds: int,
    *,
    person: str | None = None,
    run: int | None = None,
    label: str = "",
    parent: Credential | None = None,
) -> Credential:
    """It has no secret until `new_secret` or `send`, and doesn't outlive its `parent`."""
    expires_at = now() + 1000 * seconds
    made = Credential(
        kind=kind,
        person=person,
        run=run,
        parent=parent.id if parent else None,
        label=label,
        created_at=now(),
        expires_at=min(expires_at, parent.expires_at) if parent else expires_at,
    )
    return credentials.add(tx, made)


def new_secret(tx: Tx, credential: Credential) -> str:
    secret = f"patchroom_{secrets.token_hex(32)}"
    credentials.add_secret(tx, credential.id, secret)
    return secret


def send(tx: Tx, person: str, message: Secret, asked_at: Address | None = None) -> bool:
    """To the person's DM with the manager. Returns whether that is where they asked."""
    dm = direct(tx, person)
    here = bool(asked_at and asked_at.place in (dm.place, rooms.room_of(tx, dm.place)))
    post(tx, dm.but(target=asked_at.target) if asked_at and here else dm, message)
    return here


def holder(tx: Tx, secret: str, *kinds: CredentialKind) -> Credential | None:
    """The credential, if it is of one of the kinds and still stands."""
    found = credentials.with_secret(tx, secret)
    if found is None or found.kind not in kinds:
        return None
    if found.person and people.rank_of(tx, found.person, None) is Rank.STRANGER:
        return None
    return None if found.run and runs.get(tx, found.run).ended_at else found


def note_web_trouble(tx: Tx, trouble: str) -> None:
    """Why this process has no web server. Empty if it has one."""
    marks.put(tx, _WEB_TROUBLE, trouble)


def require_web(tx: Tx) -> None:
    """A secret must not be sent to an address where something else listens."""
    if trouble := marks.get(tx, _WEB_TROUBLE):
        raise Problem(trouble)
