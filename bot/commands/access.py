"""Commands that give and take rights."""

import re
from urllib.parse import unquote

from pydantic import TypeAdapter, ValidationError

from agents import board
from agents.teams import people
from bot.commands.declaration import Call, Here, Reply, Rest, command
from bot.commands.replies import Granted, Revoked
from config.problem import Problem, did_you_mean
from config.units import Seconds
from storage.database import now
from storage.grants import EVERY_TEAM, Grant, Rank
from storage.teams import Team

_GROUP = "People and set-up"
_ROLES = {"maintainer": Rank.MAINTAINER, "member": Rank.MEMBER}
_USER = re.compile(r"@[^\s:]+:[\w.:\[\]-]*[\w\]]")


@command(_GROUP, Rank.OWNER)
def allow(call: Call, team: Team | None, user: str, role: str) -> Reply:
    """Makes someone a `maintainer`, who approves, or a `member`, who asks and steers.

    In a team's room it holds for that team. Sent to the manager with no team, it holds for all.
    """
    if role.lower() not in _ROLES:
        raise Problem(f"ROLE is maintainer or member.{did_you_mean(role, _ROLES)}")
    grant = Grant(person=_user_id(user), team=team.id if team else EVERY_TEAM, rank=_ROLES[role.lower()])
    return _give(call, team, grant)


@command(_GROUP, Rank.MAINTAINER)
def guest(call: Call, team: Here, user: str, duration: Rest = "2h") -> Reply:
    """Invites someone to talk and read, for 2 hours or as long as you say.

    The invitation is for that Matrix id and one visit. When it ends, the guest is removed.
    """
    try:
        seconds = TypeAdapter(Seconds).validate_python(duration)
    except ValidationError:
        raise Problem("Write how long as a number with its unit, up to a year: 30m, 2h or 3d.") from None
    grant = Grant(person=_user_id(user), team=team.id, rank=Rank.GUEST, expires_at=now() + 1000 * seconds)
    return _give(call, team, grant).but(seconds=seconds)


@command(_GROUP, Rank.MAINTAINER)
def revoke(call: Call, team: Team | None, user: str) -> Reply:
    """Takes someone's rights away, and removes them from the room.

    A maintainer can revoke a guest, and an owner anyone. Their approvals that are not yet used stop counting.
    """
    people.revoke(call.tx, _user_id(user), team.id if team else None, call.person)
    return Revoked(person=_user_id(user), team=team.name if team else None)


def _give(call: Call, team: Team | None, grant: Grant) -> Granted:
    if team:
        board.require_open(team)
    people.allow(call.tx, grant, call.person)
    return Granted(grant=grant, team=team.name if team else None)


def _user_id(typed: str) -> str:
    """Also from a matrix.to link. Capitals are a phone's doing: new accounts can't have any."""
    found = _USER.search(unquote(typed))
    if not found or len(found[0]) > 255:
        raise Problem(f"“{typed[:60]}” is not a whole Matrix id. Write it as @name:server.")
    return found[0].lower()
