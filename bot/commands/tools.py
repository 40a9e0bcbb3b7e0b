"""The declared commands as tools, and the way to run one with named arguments, outside chat."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

import bot.wording  # noqa: F401
from agents.manager import confirming
from agents.messages.approvals import ApprovalRequest
from agents.messages.post import Address, File, Message, post
from agents.messages.rooms import Notice
from agents.offer import Offer
from agents.teams import people, teardown
from bot.commands.declaration import DECLARED, Call, Command, Installation, Parameter, Reads, declared
from bot.commands.invoke import permitted
from bot.wording.text import Text, lines
from bot.wording.word import word
from config.accounts import Account
from config.document import explain
from config.problem import Problem, as_problem, did_you_mean
from storage import calls, cards, rooms, teams
from storage.cards import Card
from storage.confirmations import Confirmation
from storage.database import Database, Tx, now
from storage.grants import Rank
from storage.teams import Team

# Matrix carries no longer message, so no command expects more.
LONGEST_ARGUMENT = 64_000

_TEAMS, _CARDS = (Reads.TEAM, Reads.HERE), (Reads.CARD, Reads.ANY_CARD)
_HINTS = dict.fromkeys(_TEAMS, "A team's name.") | dict.fromkeys(_CARDS, "A card's id, as in api-12.")


@dataclass(frozen=True)
class Outcome:
    """`finished` is false while background work or a confirmation is awaited. Later replies go to the DM."""

    messages: tuple[Message, ...]
    finished: bool = True

    @property
    def text(self) -> Text:
        return lines(*(word(message) for message in self.messages if not isinstance(message, File)))

    @property
    def files(self) -> tuple[File, ...]:
        return tuple(message for message in self.messages if isinstance(message, File))

    @property
    def failed(self) -> bool:
        """Background work has reported a failure. A refusal of the command itself is raised."""
        return any(isinstance(message, Notice) for message in self.messages)

    @property
    def awaits_approval(self) -> bool:
        return any(isinstance(message, ApprovalRequest) for message in self.messages)


def tools(rank: Rank = Rank.OWNER) -> tuple[Offer, ...]:
    """Those that someone of the rank may use."""
    return tuple(_tool(command) for command in DECLARED.values() if command.tool and command.rank <= rank)


async def perform(
    db: Database,
    installation: Installation,
    person: str,
    name: str,
    arguments: Mapping[str, object],
    *,
    wait: float = 60,
) -> Outcome:
    """Runs a command with the person's rights, and waits so many seconds for its errands' replies."""

    def begin(tx: Tx) -> tuple[int, bool]:
        id = calls.listen(tx, wait + 5, quiet=True)
        reply_to = Address(account=Account.MANAGER, place=rooms.of_person(person), call=id)
        call = Call(tx, installation, person, f"call-{id}", now(), False, reply_to, by_tool=True)
        read = checked(call, name, arguments)
        if not (confirmation := put_to_person(call, name, arguments, read)):
            run(call, name, read)
        return id, confirmation is not None

    with db.watch("answers", "errands") as watch:
        try:
            id, unconfirmed = await db.write(begin)
        except Exception as error:
            raise as_problem(error) from None
        deadline = now() + int(1000 * wait)
        try:
            while now() < deadline and await db.read(calls.is_owed, id):
                await watch.changed(deadline)
        finally:
            outcome = await db.write(collect, id)
    return Outcome(outcome.messages, outcome.finished and not unconfirmed)


def put_to_person(
    call: Call, name: str, given: Mapping[str, object], arguments: Mapping[str, object]
) -> Confirmation | None:
    """Asks the person in chat, if a tool may not run it on its own word. `arguments` are `checked` ones."""
    command = declared(name)
    if not _needs_confirming(call.tx, command, arguments):
        return None
    confirmation = Confirmation(
        person=call.person,
        name=name,
        arguments=dict(given),
        command=spelled(name, arguments),
        teams=teams_in(arguments),
        reply_to=call.reply_to.model_dump(),
        expires_at=now() + 1000 * confirming.EXPIRY,
    )
    return confirming.ask(call.tx, confirmation, command.summary)


def _needs_confirming(tx: Tx, command: Command, arguments: Mapping[str, object]) -> bool:
    match command.name, arguments:
        # The command then asks by itself, and says what would be lost.
        case "teardown", {"team": Team() as team} if any(teardown.at_stake(tx, team)):
            return False
        # A set-up command runs with a network, so it could send the code away.
        case "spinup", {"setup": _}:
            return True
    return command.destroys and not arguments.get("dry")


def run(call: Call, name: str, arguments: Mapping[str, object]) -> None:
    """Runs a command on `checked` arguments, and posts its replies to the call's address."""
    reply = declared(name).run(call, **arguments) or ()
    for message in reply if isinstance(reply, tuple) else (reply,):
        post(call.tx, call.reply_to, message)


def teams_in(arguments: Mapping[str, object]) -> tuple[int, ...]:
    return tuple(value.id for value in arguments.values() if isinstance(value, Team))


def collect(tx: Tx, call: int) -> Outcome:
    """Ends the listening."""
    messages = tuple(Message.named(a.type).model_validate(a.message) for a in calls.hang_up(tx, call))
    return Outcome(messages, finished=not calls.is_owed(tx, call))


def checked(call: Call, name: str, arguments: Mapping[str, object]) -> dict[str, object]:
    """The arguments as the command's function takes them, if the caller may run it on them."""
    command = declared(name)
    if not command.tool:
        raise Problem(f"Only a person can use !{name}, by sending it in chat.")
    return permitted(call, command, lambda: _read(call, command, arguments))


def spelled(name: str, arguments: Mapping[str, object]) -> str:
    """The command as a person would type it, from `checked` arguments."""
    return " ".join([f"!{name}", *filter(None, (_spell(p, arguments) for p in declared(name).parameters))])


def _spell(parameter: Parameter, arguments: Mapping[str, object]) -> str:
    match value := arguments.get(parameter.name):
        case Team():
            return value.name
        case Card():
            return value.id
        case True:
            return parameter.name
        case str() if value and parameter.reads is not Reads.REST:
            plain = parameter.reads is not Reads.OPTION and value.split() == [value] and '"' not in value
            shown = value if plain else '"{}"'.format(value.replace('"', '\\"'))
            return f"{parameter.name}={shown}" if parameter.reads is Reads.OPTION else shown
    return str(value or "")


@cache
def _tool(command: Command) -> Offer:
    schema = _shape(command).model_json_schema()
    properties = {
        name: {key: field[key] for key in ("type", "description") if key in field}
        for name, field in schema["properties"].items()
    }
    return Offer(
        name=command.name,
        description=f"{command.summary} {command.detail}".strip() + f" In chat: {command.usage}",
        parameters={
            "type": "object",
            "properties": properties,
            "required": schema.get("required", []),
            "additionalProperties": False,
        },
        destroys=command.destroys,
        read_only=command.read_only,
    )


@cache
def _shape(command: Command) -> type[BaseModel]:
    """Fields go by aliases, since a parameter may have the name of a model's own attribute."""

    def field(parameter: Parameter) -> tuple[type, Any]:
        if parameter.reads is Reads.FLAG:
            return bool, Field(False, alias=parameter.name)
        return str, Field(
            "" if parameter.optional else ...,
            alias=parameter.name,
            description=parameter.hint or _HINTS.get(parameter.reads),
            max_length=LONGEST_ARGUMENT,
        )

    fields: dict[str, Any] = {
        f"{p.name}_": field(p) for p in command.parameters if p.reads is not Reads.FILLER
    }
    config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, str_strip_whitespace=True)
    return create_model(command.name, __config__=config, **fields)


def _read(call: Call, command: Command, given: Mapping[str, object]) -> dict[str, object]:
    shape, known = _shape(command), [p.name for p in command.parameters if p.reads is not Reads.FILLER]
    if unknown := next((name for name in given if name not in known), None):
        hint = did_you_mean(unknown, known) or f" It takes {', '.join(known) or 'none'}."
        raise Problem(f"{command.name} has no argument “{unknown[:60]}”.{hint}")
    try:
        values = shape.model_validate({name: value for name, value in given.items() if value is not None})
    except ValidationError as invalid:
        raise Problem(f"{command.name}: {explain(shape, invalid.errors()[0])}") from None
    arguments: dict[str, object] = {}
    for parameter in command.parameters:
        value = getattr(values, f"{parameter.name}_", parameter.name)
        if not (value or parameter.optional):
            raise Problem(f"{command.name}: {parameter.name} is missing. Add it.")
        if parameter.reads in _TEAMS:
            arguments[parameter.name] = team_named(call.tx, call.person, value) if value else None
        elif parameter.reads in _CARDS:
            arguments[parameter.name] = card_named(call.tx, call.person, value) if value else None
        elif value:
            arguments[parameter.name] = value if value is True else value.replace("\r\n", "\n")
    return arguments


def team_named(tx: Tx, person: str, name: str) -> Team:
    team = teams.named(tx, name.lower())
    if team and people.rank_of(tx, person, team.id) is not Rank.STRANGER:
        return team
    hint = did_you_mean(name, people.visible_teams(tx, person).values()) or " !teams lists them."
    raise Problem(f"There is no team {name[:60]}.{hint}")


def card_named(tx: Tx, person: str, id: str) -> Card:
    card = cards.find(tx, id.lower())
    if card and people.rank_of(tx, person, card.team) is not Rank.STRANGER:
        return card
    raise Problem(f"There is no card {id[:60]}. !board lists a team's cards.")
