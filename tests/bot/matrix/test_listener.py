import asyncio

import pytest

from bot.matrix.events import Echo, Invited, Membership, Reacted, Said
from config.accounts import Account
from config.problem import Transient
from tests.support.listening import Listening, eventually, patiently
from tests.support.synapse import own_synapse


async def test_all_that_was_sent_while_the_bots_were_down_is_heard_once_and_in_order(stopped, ada):
    async with stopped.running() as bots:
        room = await bots.team_room(ada)
        await ada.send(room, "before")
        await bots.hears(Said)
    commands = [f"!status api-{number}" for number in range(160)]
    for command in commands:
        await ada.send(room, command)
    async with stopped.running():
        await bots.catch_up(room)
    assert bots.texts() == ["before", *commands]


async def test_an_echo_comes_before_the_answer_to_it(bots, ada):
    room = await bots.team_room(ada, marker="the room")
    await bots.say(Account.LEAD, room, "Merge?", marker="the request")
    request = await ada.wait_for(lambda seen: seen.body == "Merge?")
    await ada.react(request, "👍🏽")
    await bots.hears(Reacted, target=request.event_id, key="👍")
    order = [getattr(h, "marker", h.type) for h in bots.heard if not isinstance(h, Membership)]
    assert order == ["the room", "the request", "reacted"]
    assert bots.all(Echo, marker="the request")[0].event_id == request.event_id


@pytest.mark.parametrize("after_inviting", [1, 60])
async def test_what_a_person_wrote_counts_from_the_invitation_on(bots, ada, after_inviting):
    room = await ada.create_room([], encrypted=False)
    await ada.send(room, "!teardown api")
    await ada.client.room_invite(room, bots.ids[Account.MANAGER])
    commands = [f"!help {number}" for number in range(after_inviting)]
    for command in commands:
        await ada.send(room, command)
    await bots.hears(Invited, room=room, sender=ada.user_id, heard_by=Account.MANAGER)
    assert bots.texts() == []
    await bots.chat.join(Account.MANAGER, room)
    await bots.hears(Said, text=commands[-1])
    assert bots.texts() == commands


async def test_a_declined_invitation_can_be_told_from_the_next(bots, ada):
    manager = bots.ids[Account.MANAGER]
    room = await ada.create_room([manager])
    first = await bots.hears(Invited, direct=True)
    await bots.chat.decline(Account.MANAGER, room)
    await ada.client.room_invite(room, manager)
    await eventually(lambda: len(bots.all(Invited)) == 2)
    assert bots.all(Invited)[1].event_id != first.event_id


async def test_the_past_of_an_account_that_was_in_use_before_is_never_a_command(synapse, ada, tmp_path):
    login = await synapse.register("bot")
    room = await ada.create_room([login.user_id], encrypted=False)
    async with synapse.person(login) as earlier:
        await earlier.until(lambda: room in earlier.client.rooms)
    await ada.send(room, "!teardown api")
    settings = synapse.settings(shared_secret=None, user=login.user_id, password=login.password)
    async with Listening(tmp_path, settings).running() as bots:
        assert (bots.chat.single_account, bots.chat.listeners) == (True, (Account.ADMIN,))
        await ada.send(room, "!help")
        await bots.hears(Said)
        assert bots.texts() == ["!help"]


async def test_the_bots_start_without_their_homeserver_and_go_on_when_it_is_back(tmp_path):
    async with own_synapse(tmp_path / "synapse") as synapse, synapse.person() as ada:
        bots = Listening(tmp_path, synapse.settings())
        async with bots.running():
            room = await bots.team_room(ada)
        await ada.send(room, "while the bots were down")
        await asyncio.to_thread(synapse.stop)
        async with bots.running():
            with pytest.raises(Transient, match="Can't reach the homeserver"):
                await bots.say(Account.LEAD, room, "later")
            await synapse.restart()
            await patiently(lambda: bots.say(Account.LEAD, room, "later"))
            await ada.wait_for(lambda seen: seen.body == "later")
            await bots.hears(Said, text="while the bots were down")
        assert bots.troubles == []


async def test_the_first_sync_hears_what_happened_since_the_start(stopped, ada):
    async with stopped.running(listen=False) as bots:
        room = await bots.team_room(ada, marker="the room")
        await ada.send(room, "!help")
        stored = asyncio.Queue()
        listener = asyncio.create_task(
            bots.chat.listen(Account.ADMIN, None, lambda h, _: stored.put(h), print)
        )
        heard = await asyncio.wait_for(stored.get(), 30)
        listener.cancel()
    assert [one.type for one in heard] == ["echo", "membership", "said"]
