"""From a name and a repository to a team with a room. A failure on the way leaves nothing behind."""

import re
from pathlib import Path

from agents.blueprints import files, guard
from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.forge.source import Source
from agents.github.outpost import establish
from agents.jobs.repository import Clone, Dismantle
from agents.messages.post import Address, in_room, post
from agents.messages.rooms import Notice, OpenTeamRoom, dispatch_room
from agents.messages.teams import SpunUp
from agents.teams.survey import Survey
from config.accounts import Account
from config.blueprint import place_of, read_blueprint
from config.graph_page import page_of
from config.home import Home
from config.problem import Problem
from config.rewriting import with_value
from config.settings import Settings
from config.team import TeamSettings
from config.template import from_template
from config.value import Value
from storage import errands, evidence, feeds, grants, marks, revisions, teams
from storage.database import Tx, now
from storage.feeds import Feed
from storage.grants import EVERY_TEAM
from storage.revisions import Revision
from storage.teams import Team, TeamState

_NAME = re.compile(r"[a-z0-9]([a-z0-9_.-]{0,38}[a-z0-9])?")


class Order(Value):
    """What `spinup` was asked for."""

    name: str
    source: Source
    template: Path
    gate: str = ""
    setup: str = ""
    keep: bool = False


def spin_up(tx: Tx, order: Order, settings: Settings, person: str, reply_to: Address) -> None:
    name = order.name.lower()
    # It becomes part of a branch's name, where git allows no two dots in a row.
    if not _NAME.fullmatch(name) or ".." in name:
        raise Problem("A team's name is up to 40 letters, digits and dashes, as in: !spinup api ~/dev/api")
    if (taken := teams.named(tx, name)) and taken.state is not TeamState.CLOSED:
        raise Problem(
            f"There is already a team {name}, on {taken.source}. Pick another name, or !teardown {name}."
        )
    SpinUp(reply_to=reply_to).send(tx, found_team(tx, order.but(name=name), settings, person))


def found_team(tx: Tx, order: Order, settings: Settings, person: str) -> Team:
    """The team's record, with the first revision of its blueprint."""
    label, source = str(order.template), order.source
    text = from_template(order.template, order.name, source.location, order.gate)
    typed = read_blueprint(text, label).typed
    if order.setup:
        text = with_value(text, place_of("setup"), order.setup, label)
    blueprint, graph, _, lines = read_blueprint(text, label)
    team = Team(
        name=order.name,
        source_kind=source.kind,
        source=source.location,
        keep=order.keep,
        created_by=person,
        graph=graph,
        presets={key: value for key, value in typed.items() if not (key == "gate" and order.gate)},
        choices=blueprint.choices,
        models=blueprint.models,
    )
    guard.require_workable(TeamSettings(), team, settings, lines)
    team = teams.add(tx, team)
    first = Revision(
        team=team.id,
        at=now(),
        author=person,
        cause=f"spun up from {order.template.name}",
        suffix=files.JSON if files.suffix_for(label) == files.JSON else files.YAML,
        text=text,
        page=page_of(graph, team.name),
    )
    revisions.append(tx, first)
    return team


def _files(tx: Tx, home: Home, team: Team) -> dict[Path, str]:
    return files.contents(home, team.name, revisions.current(tx, team.id))


class SpinUp(Errand):
    # Someone is waiting for the answer.
    retries = 1

    async def run(self, crew: Crew, team: Team) -> Effect:
        feed = await establish(crew, team) if team.on_github else None
        await crew.pool.run(team, Clone())
        return lambda tx: self._open_room(tx, crew.home, team, feed)

    def fail(self, tx: Tx, team: Team, problem: Problem) -> None:
        Abandon(reply_to=self.reply_to, reason=str(problem)).send(tx, team)

    def _open_room(self, tx: Tx, home: Home, team: Team, feed: Feed | None) -> None:
        files.write(_files(tx, home, team), {})
        if feed:
            feeds.add(tx, feed)
        people = tuple(grant.person for grant in grants.on_team(tx, EVERY_TEAM))
        room = in_room(team.id, Account.ADMIN)
        post(tx, room, OpenTeamRoom(name=team.name, source=team.source, people=people))
        marks.put(tx, _asker(team), self.reply_to.model_dump_json())
        dispatch_room(tx)


def room_opened(tx: Tx, team: Team, room: str) -> None:
    teams.update(tx, team.id, state=TeamState.OPEN)
    shown = team.settings.shown()
    made = {"name": team.name, "repository": team.source, "graph": team.graph.revision}
    evidence.for_team(
        tx, team.id, team.created_by, "spinup", made | {"choices": {key: shown[key] for key in team.choices}}
    )
    post(
        tx,
        _asked_from(tx, team),
        SpunUp(
            team=team.name, source=team.source, keep=team.keep, budget=team.settings.budget("day"), room=room
        ),
    )
    Survey(reply_to=in_room(team.id, Account.ADMIN), person=team.created_by).send(tx, team)


def room_refused(tx: Tx, team: Team, problem: Problem) -> None:
    errands.drop(tx, team.id)
    Abandon(reply_to=_asked_from(tx, team), reason=str(problem)).send(tx, team)


class Abandon(Errand):
    reason: str

    async def run(self, crew: Crew, team: Team) -> Effect:
        await crew.pool.run(team, Dismantle(save_as=None))
        await crew.db.read(lambda tx: files.remove(_files(tx, crew.home, team)))
        return lambda tx: self._forget(tx, team)

    def fail(self, tx: Tx, team: Team, problem: Problem) -> None:
        self._forget(tx, team)

    def _forget(self, tx: Tx, team: Team) -> None:
        teams.remove(tx, team.id)
        post(tx, self.reply_to, Notice(text=f"No team {team.name} was made. {self.reason}"))


def _asker(team: Team) -> str:
    return f"spinup:{team.id}"


def _asked_from(tx: Tx, team: Team) -> Address:
    return Address.model_validate_json(marks.take(tx, _asker(team)))
