"""Rights. They come from `owners` and from grants; being in a room gives none."""

from collections.abc import Iterable

from agents.messages.post import in_room, post
from agents.messages.rooms import InvitePerson, RemovePerson, direct
from agents.messages.teams import Trouble
from config.accounts import Account
from config.problem import Problem
from storage import chain, credentials, evidence, grants, runs, teams
from storage.credentials import CredentialKind
from storage.database import Tx, now
from storage.grants import EVERY_TEAM, Grant, Rank
from storage.runs import WaitsFor


def rank_of(tx: Tx, person: str, team: int | None) -> Rank:
    """On the team, or with None, on the team where it is highest."""
    held = (g.rank for g in grants.of_person(tx, person) if team is None or g.team in (team, EVERY_TEAM))
    return max(held, default=Rank.STRANGER)


def owners(tx: Tx) -> tuple[str, ...]:
    return tuple(grant.person for grant in grants.on_team(tx, EVERY_TEAM) if grant.rank is Rank.OWNER)


def require(tx: Tx, person: str, team: int | None, needed: Rank, act: str) -> Rank:
    if (rank := rank_of(tx, person, team)) >= needed:
        return rank
    who = " or ".join(owners(tx))
    if needed is Rank.OWNER:
        raise Problem(f"Only an owner can {act}. Ask {who}.")
    role = max(needed, Rank.MEMBER).name.lower()
    raise Problem(f"You need to be a {role} to {act}. {who} can grant that: !allow {person} {role}")


def teams_of(tx: Tx, person: str, least: Rank = Rank.GUEST) -> list[int] | None:
    """None for someone with rights on every team."""
    held = [grant.team for grant in grants.of_person(tx, person) if grant.rank >= least]
    return None if EVERY_TEAM in held else held


def visible_teams(tx: Tx, person: str, least: Rank = Rank.GUEST) -> dict[int, str]:
    held = teams_of(tx, person, least)
    return {id: name for id, name in teams.names(tx).items() if held is None or id in held}


def seat_owners(tx: Tx, people: Iterable[str]) -> None:
    """Makes the stored owners those of the settings, and invites each new one to a DM."""
    wanted, seated = set(people), set(owners(tx))
    for person in sorted(seated - wanted):
        _take(tx, Grant(person=person, team=EVERY_TEAM, rank=Rank.OWNER), "settings", "No longer an owner.")
    for person in sorted(wanted - seated):
        give(tx, Grant(person=person, team=EVERY_TEAM, rank=Rank.OWNER), "settings")
        direct(tx, person)


def allow(tx: Tx, grant: Grant, actor: str) -> None:
    if rank_of(tx, grant.person, None) is Rank.OWNER:
        raise Problem(f"{grant.person} is an owner, and has every right already.")
    # A grant can't lower one that covers every team, and a guest's invitation lowers nothing.
    standing = Rank.STRANGER
    if grant.team != EVERY_TEAM:
        standing = rank_of(tx, grant.person, grant.team if grant.rank is Rank.GUEST else EVERY_TEAM)
    if standing > grant.rank:
        raise Problem(
            f"{grant.person} is already a {standing.name.lower()}. To lower that, !revoke it first."
        )
    give(tx, grant, actor)


def give(tx: Tx, grant: Grant, actor: str) -> None:
    grants.put(tx, grant)
    evidence.for_team(tx, grant.team, actor, "right_granted", _shown(grant))
    for team in _rooms_of(tx, grant):
        post(tx, in_room(team, Account.ADMIN), InvitePerson(person=grant.person))


def revoke(tx: Tx, person: str, team: int | None, actor: str) -> None:
    """On one team, or with None, on all."""
    held = [g for g in grants.of_person(tx, person) if team is None or g.team in (team, EVERY_TEAM)]
    if not held:
        raise Problem(f"{person} has no rights here, so there is nothing to revoke.")
    if any(grant.rank is Rank.OWNER for grant in held):
        raise Problem(f"{person} is an owner. Remove them from `owners` in patchroom.yaml, and restart.")
    if team and any(grant.team == EVERY_TEAM for grant in held):
        raise Problem(f"{person} has rights on every team. Send !revoke {person} to the manager.")
    for grant in held:
        needed = Rank.MAINTAINER if grant.rank is Rank.GUEST else Rank.OWNER
        require(tx, actor, grant.team, needed, f"revoke a {grant.rank.name.lower()}")
        _take(tx, grant, actor, "Access was revoked.")
    sign_out(tx, person)


def sign_out(tx: Tx, person: str) -> None:
    """Of the console, in every browser."""
    credentials.remove(tx, *credentials.of_person(tx, person, CredentialKind.LINK, CredentialKind.COOKIE))


def left(tx: Tx, person: str, team: int) -> None:
    """A guest's invitation is good for one visit."""
    for grant in grants.of_person(tx, person):
        if (grant.team, grant.rank) == (team, Rank.GUEST):
            _take(tx, grant, person, "The guest left.")


def expire_guests(tx: Tx) -> None:
    for grant in grants.expired(tx):
        _take(tx, grant, Account.ADMIN, "The guest invitation expired.")


def tell_owners(tx: Tx, text: str) -> None:
    """The same trouble is told once an hour at most."""
    for owner in owners(tx):
        marker = f"trouble-{chain.digest([owner, text, now() // 3_600_000])[:16]}"
        post(tx, direct(tx, owner), Trouble(people=(owner,), text=text), marker=marker)


def _take(tx: Tx, grant: Grant, actor: str, reason: str) -> None:
    grants.remove(tx, grant)
    evidence.for_team(tx, grant.team, actor, "right_revoked", _shown(grant) | {"reason": reason})
    if not grants.of_person(tx, grant.person):
        credentials.remove(tx, *credentials.of_person(tx, grant.person))
    for team in _rooms_of(tx, grant):
        # A merge that is waiting may rest on this person's approval.
        runs.hasten(tx, team, WaitsFor.REPOSITORY)
        if rank_of(tx, grant.person, team) is Rank.STRANGER:
            post(tx, in_room(team, Account.ADMIN), RemovePerson(person=grant.person, reason=reason))


def _rooms_of(tx: Tx, grant: Grant) -> list[int]:
    return [team for team in teams.open_ids(tx) if grant.team in (team, EVERY_TEAM)]


def _shown(grant: Grant) -> dict[str, object]:
    return {"person": grant.person, "rank": grant.rank.name.lower(), "expires_at": grant.expires_at}
