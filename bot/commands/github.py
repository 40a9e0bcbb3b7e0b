"""Commands on issues, pull requests, and what has been delivered."""

import re

from agents import board
from agents.github.reviews import TakeReview
from agents.teams.discard import AskToDiscard, require_idle
from bot.commands.declaration import Call, Here, Reply, command
from config.problem import Problem
from storage import teams
from storage.cards import Card
from storage.grants import Rank
from storage.teams import Team

_GROUP = "Work"
_REFERENCE = re.compile(
    r"(?:<?https?://(?P<host>[^/\s]+)/(?P<in_url>[^/\s]+/[^/\s]+)/(?:issues|pull)/|(?P<named>[\w.-]+/[\w.-]+)?#)"
    r"(?P<number>[0-9]{1,9})(?:[/#?]\S*|[.,:>]?)(?:\s+(?P<rest>.*))?",
    re.DOTALL,
)


def reference_in(call: Call, team: Team, text: str) -> tuple[int, str] | None:
    """The issue or pull request that the text starts with, and what follows it."""
    found, github = _REFERENCE.fullmatch(text), call.installation.settings.github
    if found is None or (
        found["host"] and found["host"].lower().partition(":")[0].removeprefix("www.") != github.host
    ):
        return None
    repository = found["in_url"] or found["named"] or team.source
    if team.on_github and repository.lower() == team.source.lower():
        return int(found["number"]), found["rest"] or ""
    if found["rest"]:
        return None
    raise Problem(
        f"{team.name} works on {team.source}, and reads no issues or pull requests from elsewhere. "
        "Describe the fault in words, or start a team with !spinup NAME OWNER/NAME."
    )


@command(_GROUP, Rank.MEMBER)
def review(call: Call, team: Here, pull: str) -> Reply:
    """Proves and reads a pull request, and comments on it.

    PULL is #N or its address. The comment is no approval. A fork's code runs only after a maintainer's 👍.
    """
    board.require_open(team)
    reference = reference_in(call, team, f"#{pull}" if pull.isdigit() else pull)
    if reference is None:
        raise Problem("Name the pull request by its number or its address: !review #12")
    if team.settings.reviews == "off":
        raise Problem("Reviews are off for this team. Turn them on with: !set reviews requested")
    TakeReview(reply_to=call.reply_to, number=reference[0], person=call.person).send(call.tx, team)
    return None


@command(_GROUP, Rank.MEMBER)
def rollback(call: Call, card: Card) -> Reply:
    """Undoes a merged card with a revert, which is proven and approved like any change."""
    board.announce(call.tx, board.roll_back(call.tx, card, call.person), call.reply_to)
    return None


@command(_GROUP, Rank.MAINTAINER)
def discard(call: Call, card: Card) -> Reply:
    """Deletes the branch of a cancelled card. It asks first, since the branch isn't merged."""
    team = teams.get(call.tx, card.team)
    board.require_open(team)
    require_idle(call.tx, card)
    AskToDiscard(reply_to=call.reply_to, card=card.id, person=call.person).send(call.tx, team)
    return None
