"""Who may change what in a blueprint. `set`, an upload and `restore` all pass through here."""

from collections.abc import Iterator
from contextlib import contextmanager

from agents.teams import people
from config.blueprint import Compiled, place_of
from config.document import Lines, Place
from config.graph import Graph, Node, NodeType
from config.problem import Problem
from config.settings import Settings
from config.team import BUDGET_KEYS, TeamSettings
from config.team_models import TeamModels
from storage.database import Tx
from storage.grants import Rank
from storage.teams import Team

# These guard the approvals, the network, the owner's credentials and the owner's money.
_OWNERS_KEYS = {
    "approvals",
    "self_approval",
    "approve_with",
    "delivery",
    "egress",
    "credentials",
    *BUDGET_KEYS,
}
_CONNECTION = ("model_base_url", "model_api_key")


@contextmanager
def _at(lines: Lines | None, place: Place) -> Iterator[None]:
    try:
        yield
    except Problem as problem:
        raise lines.problem(place, str(problem)) if lines else problem from None


def changed_settings(before: TeamSettings, after: TeamSettings) -> list[str]:
    """By the values in force, so taking a line out is a change too."""
    return [key for key, value in before if value != getattr(after, key)]


def require_right_to_set(tx: Tx, team: Team, key: str, person: str) -> None:
    if key in _OWNERS_KEYS:
        people.require(tx, person, team.id, Rank.OWNER, f"set {key}")


def require_rights(tx: Tx, team: Team, after: Team, person: str, lines: Lines | None) -> None:
    for key in changed_settings(team.settings, after.settings):
        with _at(lines, place_of(key)):
            require_right_to_set(tx, team, key, person)
    for key in ("model", *_CONNECTION):
        if getattr(team.models, key) != getattr(after.models, key):
            with _at(lines, (key,)):
                people.require(tx, person, team.id, Rank.OWNER, f"change {key}")


def require_right_to_reshape(tx: Tx, team: Team, before: Graph, after: Graph, person: str) -> None:
    """Any new route could lead round a check, so a graph with one is the owners', but to make it stricter."""
    checks = [name for name, node in before.nodes.items() if node.review or node.type is NodeType.READER]
    if checks and not all(_keeps(node, after.nodes.get(name)) for name, node in before.nodes.items()):
        act = f"change the members or routes of a team that has a review (at {', '.join(checks)})"
        people.require(tx, person, team.id, Rank.OWNER, act)


def _keeps(old: Node, new: Node | None) -> bool:
    """A run that is out of turns blocks, so no number of them skips a check."""
    return new is not None and new == old.but(turns=new.turns, review=old.review or new.review)


def require_same_connection(before: TeamModels, compiled: Compiled) -> None:
    """For an upload, even an owner's: chat can't choose which variable is read, or where a key is sent."""
    after = compiled.blueprint.models
    moved = [key for key in _CONNECTION if getattr(before, key) != getattr(after, key)]
    if before.model_api_key and before.model.partition(":")[0] != after.model.partition(":")[0]:
        moved.append("model")
    if moved:
        raise compiled.lines.problem(
            (moved[0],),
            f"an upload can't change {moved[0]}, which decides where a key goes. Leave it as it was, and "
            "edit the team's file in blueprints/ on the bots' machine.",
        )


def require_workable(before: TeamSettings, after: Team, settings: Settings, lines: Lines | None) -> None:
    """In this installation, which a blueprint alone knows nothing of."""
    chosen = after.settings
    with _at(lines, place_of("credentials")):
        if unknown := sorted({*chosen.credentials} - {*settings.registry_credentials}):
            raise Problem(
                f"{unknown[0]} is not under `registry_credentials` in patchroom.yaml. Add it, and restart."
            )
    with _at(lines, place_of("approve_with")):
        if chosen.approve_with == "reply" != before.approve_with and not settings.matrix.encrypt_rooms:
            raise Problem("Encrypted replies need encrypted rooms, and `matrix.encrypt_rooms` is off.")
    with _at(lines, ("ladder",)):
        TeamModels(ladder=after.models.ladder).over(settings)
    with _at(lines, ("model_api_key",)):
        after.models.over(settings)
