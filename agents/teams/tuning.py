"""Changes one of a team's settings, by saving its blueprint."""

from pydantic import ValidationError
from pydantic_core import to_jsonable_python

from agents import board
from agents.blueprints import guard, saving
from agents.blueprints.saving import Editor
from agents.teams import people
from config.blueprint import place_of
from config.document import explain
from config.problem import Problem
from config.rewriting import with_value
from config.team import GITHUB_KEYS, TeamSettings
from storage import evidence, revisions, teams
from storage.database import Tx
from storage.grants import Rank
from storage.teams import Team


def change(editor: Editor, team: Team, key: str, value: object | None) -> bool:
    """None goes back to the template or the default. Returns whether the gate is being tried again."""
    assert editor.person, "`set` is typed by someone"
    board.require_open(team)
    if key in GITHUB_KEYS and not team.on_github:
        raise Problem(f"{key} is a setting of teams on GitHub, and {team.name} works on {team.source}.")
    guard.require_right_to_set(editor.tx, team, key, editor.person)
    typed = team.presets.get(key) if value is None else to_jsonable_python(value)
    try:
        TeamSettings.model_validate({} if typed is None else {key: typed})
    except ValidationError as invalid:
        raise Problem(f"Nothing was changed: {explain(TeamSettings, invalid.errors()[0])}") from None
    current = revisions.current(editor.tx, team.id)
    text = with_value(current.text, place_of(key), typed, team.name + current.suffix)
    saved = saving.rewrite(editor, team, None, text, f"set {key}")
    if key in saving.GATE_KEYS and not saved.trying_gate:
        # The same value again is how people ask for another try.
        saving.try_gate(editor, team)
    return key in saving.GATE_KEYS


def set_keep(tx: Tx, team: Team, keep: bool, person: str) -> Team:
    """How long a team lives is no part of its blueprint, so no template or restore can change it."""
    board.require_open(team)
    people.require(tx, person, team.id, Rank.OWNER, "set keep")
    evidence.for_team(tx, team.id, person, "setting", {"key": "keep", "value": keep})
    return teams.update(tx, team.id, keep=keep)
