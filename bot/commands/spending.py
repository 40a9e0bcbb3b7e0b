"""Commands on what teams spend."""

from agents import board
from agents.manager import allowance
from agents.teams import people
from agents.teams.pausing import set_paused
from bot.commands.declaration import Call, Reply, command
from bot.commands.replies import Costs, Paused, TeamCost
from config.problem import Problem, did_you_mean
from storage import spending, teams
from storage.grants import EVERY_TEAM, Rank
from storage.teams import Team

_MOST_TEAMS = 15
_MOST_CARDS = 5
_ALL = {"all": "The word `all`, in place of `team`, for every team and the manager."}


@command("Work", Rank.GUEST)
def cost(call: Call, team: Team | None) -> Reply:
    """Shows what has been spent on models, against the budget."""
    tx = call.tx
    ids = (
        [team.id]
        if team
        else spending.teams_by_spending_today(tx, list(people.visible_teams(tx, call.person)))
    )
    costs = tuple(
        TeamCost(
            name=shown.name,
            paused=shown.paused,
            today=spending.today(tx, shown.id),
            ever=spending.ever(tx, shown.id),
            day=shown.settings.budget("day"),
            card=shown.settings.budget("card"),
            cards=spending.dearest_cards(tx, shown.id, _MOST_CARDS) if len(ids) == 1 else {},
        )
        for shown in (teams.get(tx, id) for id in ids[:_MOST_TEAMS])
    )
    settings = call.installation.settings
    may_talk = settings.model and not team and people.rank_of(tx, call.person, None) >= Rank.MEMBER
    return Costs(
        teams=costs, total=len(ids), manager=allowance.cost(tx, settings.manager) if may_talk else None
    )


@command("Portfolio", Rank.MAINTAINER, hints=_ALL)
def pause(call: Call, team: Team | None, all: str = "") -> Reply:
    """Stops a team from taking in work and from calling models. `!pause all` stops them all, and the manager.

    Runs wait at their next model request, and keep their work. Approvals and merges go on.
    """
    return _set(call, team, all, paused=True)


@command("Portfolio", Rank.MAINTAINER, hints=_ALL)
def resume(call: Call, team: Team | None, all: str = "") -> Reply:
    """Ends a pause. What came from GitHub meanwhile is taken in now."""
    return _set(call, team, all, paused=False)


def _set(call: Call, team: Team | None, word: str, paused: bool) -> Paused:
    tx = call.tx
    if word and word.lower() != "all":
        visible = people.visible_teams(tx, call.person)
        raise Problem(f"“{word[:60]}” is no team.{did_you_mean(word, [*visible.values(), 'all'])}")
    if word and call.team:
        raise Problem("This room is for one team. Send that to the manager, or leave out `all`.")
    if team:
        board.require_open(team)
    chosen = {team.id: team.name} if team else people.visible_teams(tx, call.person, Rank.MAINTAINER)
    set_paused(tx, chosen, paused, call.person)
    # The manager serves every team, so someone who maintains only some can't silence it.
    if manager := not team and people.rank_of(tx, call.person, EVERY_TEAM) >= Rank.MAINTAINER:
        allowance.set_paused(tx, paused)
    names = tuple(chosen.values())
    return Paused(teams=names, paused=paused, manager=manager and bool(call.installation.settings.model))
