"""Invitations, people who come and go, bots that are removed, and rooms that are upgraded."""

from collections.abc import Mapping

from agents.messages.post import Address, in_room, post
from agents.messages.rooms import DeclineRoom, InvitePerson, JoinRoom, Notice, direct, dispatch_room
from agents.messages.teams import Welcome
from agents.teams import people
from bot.matrix.events import Invited, Membership, Upgraded
from config.accounts import Account
from storage import evidence, grants, outbox, rooms, teams
from storage.database import Tx
from storage.grants import Rank
from storage.outbox import Letter


def invited(tx: Tx, event: Invited, bots: Mapping[Account, str]) -> None:
    here = Address(account=event.heard_by, place=event.room)
    place = rooms.place_of(tx, event.room)
    if event.sender in bots.values():
        return
    if place and _open_team(tx, place):
        post(tx, here, JoinRoom())
    elif people.rank_of(tx, event.sender, None) >= Rank.MEMBER:
        post(tx, here, JoinRoom())
        # Only a room of the manager's can stand in as the DM where the manager writes first.
        with_manager = event.direct and bots[event.heard_by] == bots[Account.MANAGER]
        rooms.bind(tx, rooms.of_person(event.sender) if with_manager else event.room, event.room)
    else:
        post(tx, here, DeclineRoom())


def changed(tx: Tx, event: Membership, bots: Mapping[Account, str], has_model: bool) -> None:
    place = rooms.place_of(tx, event.room)
    if place is None:
        return
    team, is_their_dm = _open_team(tx, place), place == rooms.of_person(event.user)
    if event.membership == "join":
        if is_their_dm and people.rank_of(tx, event.user, None) is Rank.OWNER:
            here = Address(account=Account.MANAGER, place=event.room)
            post(tx, here, Welcome(has_model=has_model), marker=f"welcome-{event.user}")
    elif team and event.user in bots.values():
        evidence.for_team(tx, team, event.sender, "bot_removed", {"bot": event.user})
        account = next(account for account, user in bots.items() if user == event.user)
        post(tx, in_room(team, account), JoinRoom())
    elif team:
        people.left(tx, event.user, team)
    elif not rooms.team_at(place) and (is_their_dm or event.user in bots.values()):
        _forget(tx, place, event.room)


def upgraded(tx: Tx, event: Upgraded) -> None:
    place = rooms.place_of(tx, event.room)
    if place and (team := _open_team(tx, place)):
        evidence.for_team(tx, team, event.sender, "room_upgraded", {"room": event.new_room})
        rooms.bind(tx, place, event.new_room)
        _move_in(tx, team)
    elif place and not rooms.team_at(place):
        _forget(tx, place, event.room)


def _forget(tx: Tx, place: str, room: str) -> None:
    """The next message for the place opens a new room, and so does one that is waiting already."""
    rooms.forget(tx, room)
    if outbox.waiting_for(tx, place):
        if person := rooms.person_at(place):
            direct(tx, person)
        elif place == rooms.DISPATCH:
            dispatch_room(tx)


def _move_in(tx: Tx, team: int) -> None:
    room = in_room(team, Account.ADMIN)
    post(tx, room, JoinRoom())
    # The notice waits until the admin is inside, and the invitations wait behind it.
    post(tx, room, Notice(text="The team works here now. !board shows its cards, and !approvals what waits."))
    for person in dict.fromkeys(grant.person for grant in grants.on_team(tx, team)):
        post(tx, room, InvitePerson(person=person))


def waits_outside(tx: Tx, letter: Letter) -> bool:
    """What an open team says is kept until the admin is let in. The failed join tells the owners."""
    return letter.type != JoinRoom.__name__ and _open_team(tx, letter.place) is not None


def _open_team(tx: Tx, place: str) -> int | None:
    team = rooms.team_at(place)
    return team if team and team in teams.open_ids(tx) else None
