"""Tells a room that GitHub is out of reach or says no."""

from agents.messages.post import in_room, post
from agents.messages.teams import Trouble
from agents.teams.people import owners
from config.accounts import Account
from config.problem import Problem, Transient
from storage import chain
from storage.database import Tx, now

_DAY = 86_400_000
_FAILURES_IN_SILENCE = 2


def tell_unless_brief(tx: Tx, team: int, trouble: Problem, earlier_failures: int) -> None:
    hiccup = isinstance(trouble, Transient) and not trouble.retry_after
    if not hiccup or earlier_failures >= _FAILURES_IN_SILENCE:
        tell_room(tx, team, trouble)


def tell_room(tx: Tx, team: int, trouble: Problem | str) -> None:
    """However many polls, runs and errands meet the same trouble, it is told once a day."""
    marker = f"trouble-{chain.digest([team, str(trouble), now() // _DAY])[:16]}"
    post(tx, in_room(team, Account.ADMIN), Trouble(people=owners(tx), text=str(trouble)), marker=marker)
