import time

import pytest

from bot.matrix import chat
from bot.matrix.chat import Attachment
from bot.matrix.events import Echo, Invited, Membership, Said, Upgraded
from config.accounts import Account
from config.problem import Problem, Transient
from tests.support.listening import Listening, eventually
from tests.support.synapse import own_synapse

V1 = "/_matrix/client/v1"
TEAM = [role for role in Account if role not in (Account.ADMIN, Account.MANAGER)]


@pytest.fixture(autouse=True)
def prompt_chores(monkeypatch):
    monkeypatch.setattr(chat, "CHORE_DELAY", 0)


async def members(synapse, person, room):
    return (await synapse.call(person.client.access_token, "GET", "rooms", room, "joined_members"))["joined"]


async def test_team_rooms_sit_in_one_space_until_they_are_closed(synapse, bots, ada):
    api = await bots.team_room(ada, TEAM, in_space=True)
    web = await bots.team_room(ada, [], name="web", in_space=True)
    space = await ada.room_named("Patchroom")

    async def children_are(*rooms):
        state = await synapse.call(ada.client.access_token, "GET", "rooms", space, "hierarchy", under=V1)
        return {child["state_key"] for child in state["rooms"][0]["children_state"]} == set(rooms)

    await eventually(lambda: children_are(api, web))
    await ada.until(lambda: ada.client.rooms[api].joined_count == 8)
    profiles = await members(synapse, ada, api)
    assert [profiles[bots.ids[role]]["display_name"] for role in TEAM] == TEAM
    assert len({profiles[bots.ids[role]]["avatar_url"] for role in TEAM}) == len(TEAM)
    assert ada.client.rooms[api].topic == "acme/api"
    assert not [heard for heard in bots.heard if heard.room == space]

    for _ in range(2):
        await bots.chat.close_room(api, "Torn down.")
    assert await children_are(web)
    assert list(await members(synapse, ada, api)) == [ada.user_id]
    with pytest.raises(Problem, match="permission"):
        await ada.send(api, "anybody?")


async def test_after_a_doubt_neither_a_room_nor_a_message_is_made_twice(synapse, stopped, ada):
    began = time.time_ns() // 1_000_000
    async with stopped.running() as bots:
        room = await bots.team_room(ada, marker="room")
        sent = await bots.say(Account.LEAD, room, "once", marker="message")
        # A new device, for which the homeserver knows no transaction.
        await bots.call(synapse, Account.LEAD, "POST", "logout", body={})
        with pytest.raises(Transient):
            await bots.say(Account.LEAD, room, "signed out")
    async with stopped.running():
        assert await bots.team_room(ada, marker="room", doubt=True) == room
        assert await bots.team_room(ada, marker="another", doubt=True) != room
        assert await bots.say(Account.LEAD, room, "once", marker="message", doubt_since_ms=began) == sent
        await bots.say(Account.LEAD, room, "new", marker="unsent", doubt_since_ms=began)
        await ada.wait_for(lambda seen: seen.body == "new")
    assert [seen.body for seen in ada.seen] == ["once", "new"]


async def test_the_manager_hears_the_admins_dispatch(bots):
    details = {"name": "", "topic": "", "people": [], "bots": [Account.MANAGER], "direct": True}
    room = await bots.chat.open_room(Account.ADMIN, marker="dispatches", **details)
    await bots.say(Account.ADMIN, room, "api-1", marker="dispatch")
    await bots.hears(Echo, marker="dispatch", heard_by=Account.MANAGER)
    assert bots.all(Invited) == []


async def test_a_kicked_role_comes_back_and_the_admin_speaks_for_a_banned_one(bots, ada):
    room, lead = await bots.team_room(ada), bots.ids[Account.LEAD]
    await bots.say(Account.LEAD, room, "here")
    await ada.client.room_kick(room, lead)
    await bots.hears(Membership, user=lead, membership="leave", sender=ada.user_id)
    await bots.say(Account.LEAD, room, "back")
    await ada.wait_for(lambda seen: seen.body == "back")
    await ada.client.room_ban(room, lead)
    for text in "banned", "still banned":
        await bots.say(Account.LEAD, room, text)
    assert (await ada.wait_for(lambda seen: seen.body == "banned")).sender == bots.ids[Account.ADMIN]
    (trouble,) = bots.troubles
    assert trouble.startswith(f"{lead} can't get into the room")


async def test_a_listener_hears_its_own_removal(bots, ada):
    manager = bots.ids[Account.MANAGER]
    room = await ada.create_room([manager])
    await bots.chat.join(Account.MANAGER, room)
    await ada.client.room_kick(room, manager)
    await bots.hears(Membership, user=manager, membership="leave", heard_by=Account.MANAGER)
    with pytest.raises(Problem, match="Invite it there"):
        await bots.say(Account.MANAGER, room, "hello?")


async def test_the_team_follows_an_upgraded_room_once_the_admin_is_invited(synapse, bots, ada):
    old = await bots.team_room(ada)
    await synapse.call(ada.client.access_token, "POST", "rooms", old, "upgrade", body={"new_version": "12"})
    new = (await bots.hears(Upgraded, room=old)).new_room
    with pytest.raises(Problem, match="Invite it there"):
        await bots.chat.join(Account.ADMIN, new, [Account.LEAD])
    await ada.client.room_invite(new, bots.ids[Account.ADMIN])
    await bots.hears(Invited, room=new)
    await bots.chat.join(Account.ADMIN, new, [Account.LEAD])
    await bots.say(Account.LEAD, new, "moved")
    assert (await ada.wait_for(lambda seen: seen.body == "moved")).encrypted
    await ada.send(new, "!board")
    await bots.hears(Said, room=new, text="!board")
    await ada.client.room_invite(new, bots.ids[Account.LEAD])
    await bots.say(Account.LEAD, new, "myself")
    assert (await ada.wait_for(lambda seen: seen.body == "myself")).sender == bots.ids[Account.LEAD]


async def test_plain_rooms_work_where_the_default_room_version_is_older(tmp_path):
    async with own_synapse(tmp_path / "synapse", default_room_version="10") as synapse:
        bots = Listening(tmp_path, synapse.settings(encrypt_rooms=False))
        async with bots.running(), synapse.person() as ada:
            room = await bots.team_room(ada)
            await bots.say(Account.LEAD, room, "the diff", file=Attachment("a.diff", "text/x-diff", b"+1"))
            attached = await ada.wait_for(lambda seen: seen.body == "the diff")
            assert (attached.encrypted, await ada.download(attached)) == (False, b"+1")
            await bots.chat.close_room(room, "Torn down.")
            with pytest.raises(Problem, match="permission"):
                await ada.send(room, "anybody?")
