"""Commands on teams as a whole."""

import re

from agents import board
from agents.teams import people
from agents.teams.teardown import tear_down
from bot.commands.declaration import Call, Reply, Rest, command
from bot.commands.replies import MOST_SHOWN, CardLine, Rollup, TeamLine, TeamList, TeamRollup
from bot.commands.work import started
from config.problem import Problem
from storage import cards, rooms, runs, spending, teams
from storage.cards import Details, Kind
from storage.database import Tx
from storage.grants import Rank
from storage.runs import WaitsFor
from storage.teams import Team

_GROUP = "Portfolio"
_DIFFICULTIES = ("small", "medium", "large", "architectural")
_FIELD = re.compile(r"^[ \t]*(spec|accept|difficulty|after)[ \t]*:", re.IGNORECASE | re.MULTILINE)
_ROLLUP_TEAMS = 15


@command(_GROUP, Rank.GUEST)
def teams_(call: Call) -> Reply:
    """Lists the teams."""
    names = _in_view(call, call.team)
    shown = (teams.get(call.tx, id) for id in list(names)[:MOST_SHOWN])
    lines = tuple(
        TeamLine(
            name=team.name,
            source=team.source,
            keep=team.keep,
            gate=team.survey["gate"]["state"] if team.survey else "",
            room=rooms.room_of(call.tx, rooms.of_team(team.id)),
        )
        for team in shown
    )
    return TeamList(teams=lines, more=tuple(names.values())[MOST_SHOWN:])


@command(_GROUP, Rank.GUEST)
def rollup(call: Call, team: Team | None) -> Reply:
    """Shows each team's counts, and the cards that are blocked or wait for a person."""
    tx, names = call.tx, _in_view(call, team)
    counts = cards.lane_counts(tx, team.id if team else None)
    needy = cards.teams_with_blocked(tx) | runs.teams_waiting(tx)
    ranked = sorted(names, key=lambda id: (id not in needy, id not in counts))
    shown, others = ranked[:_ROLLUP_TEAMS], ranked[_ROLLUP_TEAMS:]
    rollups = tuple(
        TeamRollup(
            name=names[id],
            paused=teams.get(tx, id).paused,
            spent=spending.ever(tx, id),
            lanes=counts.get(id, {}),
            blocked=tuple(
                CardLine(id=c.id, title=c.title, note=c.blocked or "") for c in cards.blocked(tx, id)
            ),
            waiting=_waiting(tx, id),
        )
        for id in shown
    )
    return Rollup(teams=rollups, others=len(others), others_needing_people=len(needy & {*others}))


@command(_GROUP, Rank.MEMBER)
def dispatch(call: Call, team: Team, title: Rest) -> Reply:
    """Gives a team a piece of work.

    Further lines may start with `spec:`, `accept:` (one for each criterion) and `difficulty:` (small, medium,
    large or architectural).
    """
    head, *fields = _FIELD.split(title)
    title, _, text = head.strip().partition("\n")
    if not title:
        raise Problem("TITLE is missing. Put it on the first line, and spec: or accept: on lines below it.")
    details = Details(text=text.strip())
    for key, value in zip(fields[::2], map(str.strip, fields[1::2]), strict=True):
        match key.lower():
            case "spec":
                details = details.but(text=f"{details.text}\n{value}".strip())
            case "accept":
                criteria = (re.sub(r"^\s*[-*•]\s", "", line).strip() for line in value.splitlines())
                details = details.but(accept=(*details.accept, *filter(None, criteria)))
            case "difficulty" if value.lower() in _DIFFICULTIES:
                details = details.but(difficulty=value.lower())
            case "difficulty":
                raise Problem(f"difficulty: must be one of {', '.join(_DIFFICULTIES)}.")
            case _:
                raise Problem("A card can't wait for another. Dispatch it when the other one is merged.")
    return started(call, board.open_card(call.tx, team, Kind.FIX, title.strip(), details, call.person))


@command(_GROUP, Rank.OWNER)
def teardown(call: Call, team: Team) -> Reply:
    """Closes a team's room and removes its workspace.

    It asks first if work is live. The repository is not touched, the evidence stays, and unmerged commits are
    saved as a git bundle.
    """
    tear_down(call.tx, team, call.person, call.reply_to)
    return None


def _in_view(call: Call, team: Team | None) -> dict[int, str]:
    return {team.id: team.name} if team else people.visible_teams(call.tx, call.person)


def _waiting(tx: Tx, team: int) -> tuple[CardLine, ...]:
    return tuple(
        CardLine(id=card, title=cards.get(tx, card).title, note=wait)
        for card, wait in runs.waits(tx, team).items()
        if wait is not WaitsFor.RETRY
    )
