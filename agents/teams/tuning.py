"""Changes a team's settings."""

from pydantic import ValidationError

from agents import board
from agents.messages.post import Address
from agents.teams import people
from agents.teams.pausing import wake_withheld
from agents.teams.survey import Survey
from config.build import Build
from config.document import explain
from config.problem import Problem
from config.settings import Settings
from config.team import BUDGET_KEYS, GITHUB_KEYS, TeamSettings
from storage import errands, evidence, teams
from storage.database import Tx
from storage.grants import Rank
from storage.table import Json
from storage.teams import Team

_GATE_KEYS = {*Build.model_fields, "base"}
# These guard the approvals, the network and the owner's credentials.
_OWNERS_KEYS = {"approvals", "self_approval", "approve_with", "delivery", "egress", "credentials"}


def validated(choices: Json) -> Json:
    try:
        return TeamSettings.model_validate(choices).model_dump(mode="json", exclude_unset=True)
    except ValidationError as invalid:
        raise Problem(f"Nothing was changed: {explain(TeamSettings, invalid.errors()[0])}") from None


def change(
    tx: Tx, team: Team, key: str, value: object | None, person: str, settings: Settings, reply_to: Address
) -> bool:
    """None goes back to the template or the default. Returns whether the gate is being tried again."""
    board.require_open(team)
    if key in GITHUB_KEYS and not team.on_github:
        raise Problem(f"{key} is a setting of teams on GitHub, and {team.name} works on {team.source}.")
    if key in _OWNERS_KEYS | BUDGET_KEYS:
        people.require(tx, person, team.id, Rank.OWNER, f"set {key}")
    others = {name: chosen for name, chosen in team.choices.items() if name != key}
    team = teams.update(tx, team.id, choices=validated(others if value is None else others | {key: value}))
    if unknown := sorted({*team.settings.credentials} - {*settings.registry_credentials}):
        raise Problem(
            f"{unknown[0]} is not under `registry_credentials` in patchroom.yaml. Add it, and restart."
        )
    if team.settings.approve_with == "reply" and not settings.matrix.encrypt_rooms and key == "approve_with":
        raise Problem("Encrypted replies need encrypted rooms, and `matrix.encrypt_rooms` is off.")
    evidence.for_team(tx, team.id, person, "setting", {"key": key, "value": team.settings.shown()[key]})
    if key in BUDGET_KEYS:
        wake_withheld(tx, team.id)
    if key == "base":
        teams.update(tx, team.id, survey=None)
    if key in _GATE_KEYS:
        errands.drop(tx, team.id, Survey.__name__)
        Survey(reply_to=reply_to, person=person).send(tx, team)
    return key in _GATE_KEYS
