"""What the manager's model is told before it starts: who speaks, their teams, and the last few exchanges."""

from agents.teams import people
from config.settings import Settings
from config.value import Value
from storage import talks, teams
from storage.database import Tx
from storage.grants import Rank
from storage.talks import Talk

REMEMBERED = 6
_MOST_NAMED = 40


class Exchange(Value):
    asked: str
    ran: tuple[str, ...]
    answered: str


class Situation(Value):
    person: str
    rank: str
    # Repositories by the names of their teams, and of their archetypes.
    teams: dict[str, str]
    team_count: int
    archetypes: dict[str, str]
    earlier: tuple[Exchange, ...]


def situation_of(tx: Tx, settings: Settings, talk: Talk) -> Situation:
    rank, visible = people.rank_of(tx, talk.person, None), people.visible_teams(tx, talk.person)
    named_first = sorted(visible, key=lambda id: (visible[id] not in talk.text.lower(), -id))
    return Situation(
        person=talk.person,
        rank=rank.name.lower(),
        teams={visible[id]: teams.get(tx, id).source for id in named_first[:_MOST_NAMED]},
        team_count=len(visible),
        archetypes={name: each.repo for name, each in settings.archetypes.items() if rank is Rank.OWNER},
        earlier=tuple(map(_exchange, talks.before(tx, talk, REMEMBERED))),
    )


def _exchange(talk: Talk) -> Exchange:
    ran = tuple(
        f"{order.command} → {order.result or 'Not finished.'}" for order in talk.orders if order.command
    )
    return Exchange(asked=talk.text, ran=ran, answered=talk.closing)
