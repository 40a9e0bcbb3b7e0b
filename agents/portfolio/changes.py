"""What has happened since a person last asked, on request or on a schedule."""

from agents.messages.portfolio import Changes
from agents.messages.post import Priority, post
from agents.messages.rooms import direct
from agents.portfolio import views
from agents.teams import people
from config.problem import Problem
from storage import news, teams
from storage.database import Tx, now
from storage.grants import EVERY_TEAM
from storage.news import Watch
from storage.teams import TeamState

USUAL_SECONDS = 15 * 60
_SHORTEST_SECONDS = 10
_MOST_CARDS = 25


def take(tx: Tx, person: str, team: int) -> Changes:
    """Under the rights that the person has now. What it returns counts as seen."""
    found = news.unseen(tx, person, _scope(tx, person, team), _MOST_CARDS)
    news.mark_seen(tx, person, team)
    return Changes(
        changes={
            what: views.first_of(tx, newest, _MOST_CARDS // len(found)).but(total=total)
            for what, (newest, total) in found.items()
        }
    )


def watch(tx: Tx, person: str, team: int, seconds: int) -> None:
    if seconds < _SHORTEST_SECONDS:
        raise Problem(f"That is too often. Write {_SHORTEST_SECONDS}s or more, as in: !watch 15m")
    news.stop_watching(tx, person, team)
    news.add_watch(tx, Watch(person=person, team=team, seconds=seconds, due_at=now() + 1000 * seconds))


def tell(tx: Tx, watch: Watch) -> None:
    """In the person's DM, where nobody else reads it. A watch ends with their rights, or with its team."""
    if _scope(tx, watch.person, watch.team) == []:
        news.stop_watching(tx, watch.person, watch.team)
        return
    if (changes := take(tx, watch.person, watch.team)).changes:
        post(tx, direct(tx, watch.person), changes.but(watched=True), priority=Priority.NEWS)
    if watch.team != EVERY_TEAM and teams.get(tx, watch.team).state is TeamState.CLOSED:
        news.stop_watching(tx, watch.person, watch.team)


def _scope(tx: Tx, person: str, team: int) -> list[int] | None:
    """None for every team. One that was torn down is included, since its last merges are news too."""
    held = people.teams_of(tx, person)
    if team != EVERY_TEAM:
        return [team] if held is None or team in held else []
    return held
