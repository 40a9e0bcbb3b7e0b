"""Reads a command's arguments, checks the speaker's rights, and runs it."""

import re
from collections.abc import Callable

from agents.teams import people
from bot.commands.declaration import Call, Command, Parameter, Reads, Reply, declared
from bot.commands.words import Words
from config.problem import Problem, did_you_mean
from storage import cards, teams
from storage.cards import Card
from storage.grants import Rank
from storage.teams import Team


def invoke(call: Call, name: str, typed: str) -> Reply:
    command = declared(name)
    return command.run(call, **permitted(call, command, lambda: read_arguments(call, command, Words(typed))))


def permitted(call: Call, command: Command, read: Callable[[], dict[str, object]]) -> dict[str, object]:
    """The arguments, which are read only for someone who may use the command somewhere."""
    act = f"use !{command.name}"
    people.require(call.tx, call.person, call.team.id if call.team else None, command.rank, act)
    arguments = read()
    for parameter in command.parameters:
        value = arguments.get(parameter.name)
        if isinstance(value, Team | Card) and parameter.reads is not Reads.ANY_CARD:
            people.require(
                call.tx, call.person, value.team if isinstance(value, Card) else value.id, command.rank, act
            )
    return arguments


def read_arguments(call: Call, command: Command, words: Words) -> dict[str, object]:
    arguments: dict[str, object] = {}
    for parameter in command.parameters:
        match parameter.reads:
            case Reads.TEAM | Reads.HERE:
                arguments[parameter.name] = _team(call, command, parameter, words)
            case Reads.CARD | Reads.ANY_CARD:
                arguments[parameter.name] = _card(call, command, parameter, words)
            case Reads.FILLER:
                if words.peek() != parameter.name:
                    raise Problem(f"The word “{parameter.name}” is missing. Write: {command.usage}")
                arguments[parameter.name] = words.take().lower()
            case Reads.WORD | Reads.REST if words:
                arguments[parameter.name] = words.take() if parameter.reads is Reads.WORD else words.rest()
            case Reads.WORD | Reads.REST if not parameter.optional:
                raise _missing(command, parameter)
    named = {p.name: p.reads for p in command.parameters if p.reads in (Reads.OPTION, Reads.FLAG)}
    while words:
        key, equals, value = words.take().partition("=")
        if named.get(key.lower()) is not (Reads.OPTION if equals else Reads.FLAG):
            has_values = Reads.OPTION in named.values()
            hint = did_you_mean(key, named) or " Put quotes around a value with spaces." * has_values
            raise Problem(f"I didn't expect “{key[:60]}”.{hint} Write: {command.usage}")
        arguments[key.lower()] = value if equals else True
    return arguments


def _team(call: Call, command: Command, parameter: Parameter, words: Words) -> Team | None:
    if call.team and parameter.reads is Reads.HERE:
        return call.team
    word = words.peek()
    named = teams.named(call.tx, word)
    if named and people.rank_of(call.tx, call.person, named.id) is not Rank.STRANGER:
        _require_this_room(call, named.name, word)
        words.take()
        return named
    if call.team or (parameter.optional and not (word and parameter is command.parameters[-1])):
        return call.team
    visible = people.visible_teams(call.tx, call.person)
    if len(visible) == 1 and (parameter.reads is Reads.HERE or not word) and command.rank < Rank.OWNER:
        return teams.get(call.tx, next(iter(visible)))
    if not visible:
        raise Problem("There is no team yet. An owner starts one with: !spinup NAME REPO")
    if hint := did_you_mean(word, visible.values()):
        raise Problem(f"There is no team {word[:60]}.{hint}")
    usage, unknown = command.usage.replace("[TEAM]", "TEAM"), word and f"“{word[:60]}” is no team. "
    raise Problem(f"{unknown}Name a team first: {usage}. !teams lists them.")


def _card(call: Call, command: Command, parameter: Parameter, words: Words) -> Card | None:
    if call.bare:
        return call.card
    word = re.sub("[‐‑–—]", "-", words.peek())
    last = parameter is command.parameters[-1]
    if call.team and re.fullmatch(r"#?\d+", word) and (last or not call.card):
        word = f"{call.team.name}-{word.lstrip('#')}"
    card = cards.find(call.tx, word)
    if card and people.rank_of(call.tx, call.person, card.team) is not Rank.STRANGER:
        if parameter.reads is Reads.CARD:
            _require_this_room(call, card.prefix, word)
        words.take()
        return card
    prefix, _, number = word.rpartition("-")
    needed = not (call.card or parameter.optional)
    if word and (last or needed or (number.isdigit() and (not call.card or teams.named(call.tx, prefix)))):
        visible = people.visible_teams(call.tx, call.person).values()
        team = next((name for name in (word, prefix) if name in visible), None)
        board = "!board" if call.team else f"!board {team or 'TEAM'}"
        raise Problem(
            f"There is no card {word[:60]}. Cards are named like {team or 'api'}-12, and {board} lists them."
        )
    if (call.card and parameter.reads is Reads.CARD) or parameter.optional:
        return call.card
    raise _missing(command, parameter)


def _require_this_room(call: Call, team: str, word: str) -> None:
    if call.team and call.team.name != team:
        raise Problem(
            f"This is the room of {call.team.name}, and “{word}” names the team {team}. Send that to the "
            f"manager, or in that team's room. If it is meant for this team, put {call.team.name} before it."
        )


def _missing(command: Command, parameter: Parameter) -> Problem:
    return Problem(f"{parameter.name.upper()} is missing. Write: {command.usage}")
