"""From a name and a repository to a team with a room. A failure on the way leaves nothing behind."""

import re

from agents.engine.crew import Crew, Effect
from agents.engine.errand import Errand
from agents.forge.source import Source
from agents.github.outpost import establish
from agents.jobs.repository import Clone, Dismantle
from agents.messages.post import Address, in_room, post
from agents.messages.rooms import Notice, OpenTeamRoom, dispatch_room
from agents.messages.teams import SpunUp
from agents.teams.survey import Survey
from agents.teams.tuning import validated
from config.accounts import Account
from config.blueprint import Blueprint, compile_blueprint
from config.problem import Problem
from storage import errands, evidence, feeds, grants, marks, teams
from storage.database import Tx
from storage.feeds import Feed
from storage.grants import EVERY_TEAM
from storage.table import Json
from storage.teams import Team, TeamState

_NAME = re.compile(r"[a-z0-9]([a-z0-9_.-]{0,38}[a-z0-9])?")


def spin_up(
    tx: Tx,
    name: str,
    source: Source,
    blueprint: Blueprint,
    choices: Json,
    keep: bool,
    person: str,
    reply_to: Address,
) -> None:
    name = name.lower()
    if not _NAME.fullmatch(name):
        raise Problem("A team's name is up to 40 letters, digits and dashes, as in: !spinup api ~/dev/api")
    if (taken := teams.named(tx, name)) and taken.state is not TeamState.CLOSED:
        raise Problem(
            f"There is already a team {name}, on {taken.source}. Pick another name, or !teardown {name}."
        )
    team = Team(
        name=name,
        source_kind=source.kind,
        source=source.location,
        keep=keep,
        created_by=person,
        graph=compile_blueprint(blueprint),
        presets=blueprint.settings.model_dump(mode="json", exclude_unset=True),
        choices=validated(choices),
    )
    SpinUp(reply_to=reply_to).send(tx, teams.add(tx, team))


class SpinUp(Errand):
    # Someone is waiting for the answer.
    retries = 1

    async def run(self, crew: Crew, team: Team) -> Effect:
        feed = await establish(crew, team) if team.on_github else None
        await crew.pool.run(team, Clone())
        return lambda tx: self._open_room(tx, team, feed)

    def fail(self, tx: Tx, team: Team, problem: Problem) -> None:
        Abandon(reply_to=self.reply_to, reason=str(problem)).send(tx, team)

    def _open_room(self, tx: Tx, team: Team, feed: Feed | None) -> None:
        if feed:
            feeds.add(tx, feed)
        people = tuple(grant.person for grant in grants.on_team(tx, EVERY_TEAM))
        room = in_room(team.id, Account.ADMIN)
        post(tx, room, OpenTeamRoom(name=team.name, source=team.source, people=people))
        marks.put(tx, _asker(team), self.reply_to.model_dump_json())
        dispatch_room(tx)


def room_opened(tx: Tx, team: Team, room: str) -> None:
    teams.update(tx, team.id, state=TeamState.OPEN)
    made = {"name": team.name, "repository": team.source, "graph": team.graph.revision}
    evidence.for_team(tx, team.id, team.created_by, "spinup", made | {"choices": team.choices})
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
