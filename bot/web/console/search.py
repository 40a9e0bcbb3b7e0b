"""Search in the runbooks and decision logs of a person's teams."""

from starlette.responses import Response

from agents.teams import people
from bot.web.console.visit import Visit
from storage import search, teams

_MOST_FOUND = 20
_LONGEST_QUERY = 500


def page(visit: Visit) -> Response:
    """With no words, the newest of each."""
    words, named = visit.query.get("q", "")[:_LONGEST_QUERY].strip(), visit.query.get("team")
    team = visit.team(named) if named else None
    held = people.teams_of(visit.tx, visit.person)
    among = [team.id] if team else held
    # A right outlasts its team, and must not open what later teams write about the repository.
    working = [*teams.names(visit.tx).keys() & among] if among and held else among
    return visit.show(
        "search.html",
        words=words,
        team=team,
        most=_MOST_FOUND,
        runbooks=search.runbooks(visit.tx, working, words, _MOST_FOUND),
        decisions=search.decisions(visit.tx, among, words, _MOST_FOUND),
    )
