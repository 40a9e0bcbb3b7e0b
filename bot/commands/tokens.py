"""Commands that give and end tokens for /mcp."""

from pydantic import TypeAdapter, ValidationError

from agents.messages.post import Message
from agents.outside import seats
from agents.teams import sign_in
from agents.teams.sign_in import Secret
from bot.commands.declaration import Call, Reply, command
from config.problem import Problem, did_you_mean
from config.units import Seconds
from config.value import Value
from storage import credentials, evidence, runs
from storage.cards import Card
from storage.credentials import Credential, CredentialKind
from storage.database import Tx, now
from storage.grants import Rank

MOST_TOKENS = 20

_GROUP = "People and set-up"
_LONGEST_NAME = 40


class NewToken(Secret):
    url: str
    name: str
    # None for a run's token, which ends with the run.
    seconds: int | None = None


class TokenSent(Message):
    pass


class TokenLine(Value):
    name: str
    seconds_left: int | None


class TokenList(Message):
    tokens: tuple[TokenLine, ...]


class TokensEnded(Message):
    names: tuple[str, ...]


@command(_GROUP, Rank.GUEST, tool=False)
def token(call: Call, name: str = "assistant", duration: str = "90d") -> Reply:
    """Sends you a private token for `/mcp`, with which a program acts for you. It can't approve.

    It lasts 90 days, or as long as you say, and has the rights that you have at each call.
    """
    tx, name, held = call.tx, name.lower(), _held(call.tx, call.person)
    sign_in.require_web(tx)
    if name in ("all", "list", "revoke", "off") or len(name) > _LONGEST_NAME or "/" in name:
        raise Problem(
            f"NAME names a new token, in up to {_LONGEST_NAME} characters and with no slash: !token laptop. "
            "!tokens lists yours, and !tokens revoke NAME ends one."
        )
    if name in held:
        raise Problem(f"You have a token named {name}. Pick another name, or send !tokens revoke {name}.")
    if len(credentials.of_person(tx, call.person, CredentialKind.PERSONAL_TOKEN)) >= MOST_TOKENS:
        raise Problem(f"You have {MOST_TOKENS} tokens. End one first: !tokens revoke NAME")
    try:
        seconds = TypeAdapter(Seconds).validate_python(duration)
    except ValidationError:
        raise Problem("Write a name of one word, then how long, up to a year: !token laptop 30d") from None
    made = sign_in.issue(tx, CredentialKind.PERSONAL_TOKEN, seconds, person=call.person, label=name)
    evidence.for_team(tx, None, call.person, "token_issued", {"name": name, "expires_at": made.expires_at})
    return _send(call, made, seconds)


@command(_GROUP, Rank.GUEST, tool=False)
def tokens(call: Call, revoke: str = "", name: str = "") -> Reply:
    """Lists your tokens. `!tokens revoke NAME` ends one at once, and `!tokens revoke all` ends them all."""
    held, name = _held(call.tx, call.person), name.lower()
    if not revoke:
        shown = (
            TokenLine(name=known, seconds_left=None if one.run else (one.expires_at - now()) // 1000)
            for known, one in held.items()
        )
        return TokenList(tokens=tuple(shown))
    if revoke.lower() != "revoke" or not name:
        raise Problem("To end a token, write: !tokens revoke NAME")
    if name not in ("all", *held):
        raise Problem(f"You have no token named {name[:60]}.{did_you_mean(name, held)} !tokens lists them.")
    ended = tuple(held) if name == "all" else (name,)
    credentials.remove(call.tx, *(held[one] for one in ended))
    evidence.for_team(call.tx, None, call.person, "tokens_revoked", {"names": ended})
    return TokensEnded(names=ended)


@command(_GROUP, Rank.MEMBER, tool=False)
def take(call: Call, card: Card, *, again: bool = False) -> Reply:
    """Sends you a private token with which an outside agent fills the step that a card waits for.

    It is good for that run and that member alone. `again` ends the token that was given for it before.
    """
    sign_in.require_web(call.tx)
    return _send(call, seats.take(call.tx, card, call.person, again=again), None)


def _send(call: Call, made: Credential, seconds: int | None) -> Reply:
    url = f"{call.installation.settings.web.url}/mcp"
    message = NewToken(credential=made.id, url=url, name=_name(call.tx, made), seconds=seconds)
    return None if sign_in.send(call.tx, call.person, message, call.reply_to) else TokenSent()


def _held(tx: Tx, person: str) -> dict[str, Credential]:
    held = credentials.of_person(tx, person, CredentialKind.PERSONAL_TOKEN, CredentialKind.RUN_TOKEN)
    return {_name(tx, one): one for one in held if not (one.run and runs.get(tx, one.run).ended_at)}


def _name(tx: Tx, one: Credential) -> str:
    return f"{runs.get(tx, one.run).card}/{one.label}" if one.run else one.label
