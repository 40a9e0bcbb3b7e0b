"""Teams. A closed team's row stays, since its cards and evidence do."""

import json
from collections.abc import Collection
from enum import StrEnum

from config.graph import Graph
from config.team import TeamSettings
from config.team_models import TeamModels
from config.value import Value
from storage.database import Tx
from storage.table import Json, Table


class TeamState(StrEnum):
    OPENING = "opening"
    OPEN = "open"
    CLOSING = "closing"
    CLOSED = "closed"


class Team(Value):
    id: int = 0
    name: str
    source_kind: str
    source: str
    state: TeamState = TeamState.OPENING
    keep: bool = False
    paused: bool = False
    created_by: str
    graph: Graph
    # The settings that the template had, which `set KEY default` goes back to, and those of the blueprint.
    presets: Json = {}
    choices: Json = {}
    survey: Json | None = None
    models: TeamModels = TeamModels()

    @property
    def settings(self) -> TeamSettings:
        return TeamSettings.model_validate(self.choices)

    @property
    def on_github(self) -> bool:
        return self.source_kind == "github"

    @property
    def base(self) -> str:
        """Empty for the default branch. A checkout's default would follow its owner from branch to branch."""
        surveyed = self.survey["base"]["branch"] if self.survey and self.source_kind == "path" else ""
        return self.settings.base or surveyed


_table = Table("teams", Team)
add, get, update = _table.insert, _table.get, _table.update


def named(tx: Tx, name: str) -> Team | None:
    """The newest team of that name, even a closed one."""
    return _table.first(tx, "name = ? ORDER BY id DESC", name)


def namesakes(tx: Tx, team: Team) -> list[Team]:
    """The team, after each earlier one that had its name and its repository."""
    return _table.select(
        tx, "name = ? AND source = ? AND id <= ? ORDER BY id", team.name, team.source, team.id
    )


def names(tx: Tx) -> dict[int, str]:
    """Of the teams that are not closed, in alphabetical order."""
    rows = tx.execute("SELECT id, name FROM teams WHERE state != 'closed' ORDER BY name")
    return {row["id"]: row["name"] for row in rows}


def on_source(tx: Tx, source: str) -> Team | None:
    return _table.first(tx, "source = ? COLLATE NOCASE AND state != 'closed'", source)


def open_ids(tx: Tx) -> list[int]:
    return [row[0] for row in tx.execute("SELECT id FROM teams WHERE state = 'open'")]


def settings_on_github(tx: Tx) -> dict[int, TeamSettings]:
    query = "SELECT id, choices FROM teams WHERE state = 'open' AND source_kind = 'github'"
    return {id: TeamSettings.model_validate(choices) for id, choices in tx.execute(query)}


def set_paused(tx: Tx, ids: Collection[int], paused: bool) -> list[int]:
    """Returns those that weren't so already."""
    query = (
        "UPDATE teams SET paused = ?1 WHERE paused != ?1 AND id IN (SELECT value FROM json_each(?2))"
        " RETURNING id"
    )
    tx.touched.add("teams")
    return [id for (id,) in tx.execute(query, (paused, json.dumps([*ids])))]


def remove(tx: Tx, id: int) -> None:
    """Only for a team that never opened, and so has no cards."""
    _table.delete(tx, "id = ? AND state = 'opening'", id)
