"""Commands that show and change a team's settings."""

import re
from typing import Any

from pydantic import ByteSize, TypeAdapter, ValidationError

from agents.teams import tuning
from agents.teams.survey import Findings
from bot.commands.blueprints import editing
from bot.commands.declaration import Call, Here, Reply, Rest, command
from bot.commands.replies import Setting, SettingChanged, SettingList
from bot.commands.words import Words, as_shell, unquoted
from config.build import Service
from config.problem import Problem, did_you_mean
from config.team import GITHUB_KEYS, TeamSettings
from config.team_models import TeamModels
from config.units import show_dollars, show_duration
from storage import grants, teams
from storage.grants import Rank
from storage.teams import Team

_GROUP = "People and set-up"
_KEYS = (*TeamSettings.model_fields, "keep")
_IN_THE_FILE = ("members", "routes", "turns", *TeamModels.model_fields)
_PEOPLES_KEYS = {"approvals", "self_approval", "approve_with", "expiry", "delivery", "egress", "credentials"}
_DURATIONS = ("timeout", "expiry", "card_time", "day_time", "outside_wait")
_HINTS = {
    "key": f"One of: {', '.join(key for key in _KEYS if key not in _PEOPLES_KEYS)}. "
    f"Only the person can change {', '.join(sorted(_PEOPLES_KEYS))}, by typing the command.",
    "value": "As `settings` shows it, such as 30m, 5, on or a command.",
}


@command(_GROUP, Rank.MEMBER, reads=True)
def settings(call: Call, team: Team) -> Reply:
    """Shows the settings in force, where each came from, and who has which right."""
    shown = tuple(
        _in_force(team, key) for key in TeamSettings.model_fields if team.on_github or key not in GITHUB_KEYS
    )
    people = tuple(grants.on_team(call.tx, team.id))
    return SettingList(team=team.name, source=team.source, settings=(*shown, _lifetime(team)), people=people)


@command(_GROUP, Rank.MAINTAINER, tool=True, destroys=True, hints=_HINTS)
def set_(call: Call, team: Here, key: str, value: Rest = "") -> Reply:
    """Changes a team's setting, and tries the gate again if that concerns it.

    The value `default` undoes a change. `!set env NAME=value` adds a variable, and `NAME=` removes it.
    `!set services NAME "COMMAND" "READY"` adds a service, and `NAME none` removes it.
    `!set keep on` makes the team a standing one, and `off` a disposable one.
    """
    if call.team and key.lower() == team.name and team.name not in _KEYS and value:
        words = Words(value)
        key, value = words.take(), words.rest()
    key, _, glued = key.partition("=")
    key, value = key.lower().replace("-", "_").rstrip(":"), f"{glued} {value}".strip()
    key = "services" if key == "service" else key
    if key in _IN_THE_FILE:
        raise Problem(
            f"{key} is changed in the team's blueprint. !blueprint sends it, and !edit takes it back."
        )
    if key not in _KEYS:
        raise Problem(f"There is no setting {key}.{did_you_mean(key, _KEYS)} See !settings {team.name}.")
    if call.by_tool and key in _PEOPLES_KEYS:
        raise Problem(f"Only a person can change {key}. Send: !set {team.name} {key} VALUE")
    if key == "keep":
        team = tuning.set_keep(call.tx, team, _is_on(value), call.person)
        return SettingChanged(team=team.name, setting=_lifetime(team), trying=False)
    if not value:
        raise Problem(f"VALUE is missing. To undo a change, write: !set {team.name} {key} default")
    editor, team = editing(call, team)
    chosen = None if unquoted(value).lower() in ("default", "") else _read(team, key, value)
    trying = tuning.change(editor, team, key, chosen)
    return SettingChanged(
        team=team.name, setting=_in_force(teams.get(call.tx, team.id).but(survey=None), key), trying=trying
    )


def _is_on(value: str) -> bool:
    word = unquoted(value).lower() or "on"
    try:
        return word != "default" and TypeAdapter(bool).validate_python(word)
    except ValidationError:
        raise Problem(
            "Write !set keep on for a standing team, or !set keep off for a disposable one."
        ) from None


def _lifetime(team: Team) -> Setting:
    return Setting(key="keep", value=_written(team.keep), origin="standing" if team.keep else "disposable")


def _read(team: Team, key: str, value: str) -> object:
    match key:
        case "gate" | "base" | "author":
            return unquoted(value)
        case "setup" | "compile":
            return "none" if unquoted(value).lower() == "none" else unquoted(value)
        case "env":
            return _with_variables(team.settings.env, Words(value))
        case "services":
            return _with_service(team.settings.services, Words(as_shell(value)))
        case "egress" | "credentials":
            return re.findall(r"[^\s,\[\]\"']+", as_shell(value))
    return unquoted(value).lower()


def _with_variables(env: dict[str, str], words: Words) -> dict[str, str]:
    while words:
        name, equals, value = words.take().partition("=")
        if not equals:
            raise Problem('Write each variable as NAME=value, with quotes if it has spaces: NAME="a b"')
        env = env | {name: value}
    return {name: value for name, value in env.items() if value}


def _with_service(services: dict[str, Service], words: Words) -> dict[str, object]:
    parts = []
    while words:
        parts.append(words.take())
    others: dict[str, object] = {name: service for name, service in services.items() if name != parts[0]}
    match parts:
        case [_, none] if none.lower() == "none":
            return others
        case [name, start, ready]:
            return others | {name: {"command": start, "ready": ready}}
    raise Problem('Write a name and two quoted commands: !set services cache "redis-server" "redis-cli ping"')


def _in_force(team: Team, key: str) -> Setting:
    # The values in `env` may be passwords, and guests read the room.
    value: Any = (
        tuple(f"{name}=…" for name in team.settings.env) if key == "env" else getattr(team.settings, key)
    )
    origin = "set by a person" if key in team.choices else "default"
    if key in team.presets and getattr(TeamSettings(**{key: team.presets[key]}), key) == getattr(
        team.settings, key
    ):
        origin = "template"
    if not value and team.survey:
        base = Findings.model_validate(team.survey).base
        if key == "base":
            value, origin = base.branch, "the repository's default branch"
        elif key in base.recipe.detected:
            value, origin = getattr(base.recipe, key), f"detected from {base.recipe.detected[key]}"
    return Setting(
        key=key, value=show_duration(value) if key in _DURATIONS else _written(value), origin=origin
    )


def _written(value: object) -> str:
    match value:
        case bool():
            return "on" if value else "off"
        case float():
            return show_dollars(value)
        case ByteSize():
            return value.human_readable(decimal=True).replace(".0", "")
        case Service():
            return f'"{value.command}" "{value.ready}"'
        case dict():
            return ", ".join(f"{name}={_written(inner)}" for name, inner in value.items())
        case tuple():
            return ", ".join(value)
    return str(value)
