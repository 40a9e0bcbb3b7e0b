import asyncio
import json

import pytest

from bot.matrix import chat, listener
from bot.matrix.api import to_json
from bot.matrix.chat import LARGEST_CONTENT, Attachment
from bot.matrix.events import Membership, Reacted, Said, Unreadable, Upgraded
from config.accounts import Account
from config.problem import Problem, Transient
from tests.support.listening import eventually


async def as_the_homeserver_has_it(synapse, person, room):
    query = {"dir": "b", "limit": 100}
    return json.dumps(
        await synapse.call(person.client.access_token, "GET", "rooms", room, "messages", query=query)
    )


async def in_clear(synapse, person, room, content, type="m.room.message"):
    path = "rooms", room, "send", type, str(id(content))
    return await synapse.call(person.client.access_token, "PUT", *path, body=content)


async def test_messages_edits_threads_and_files_reach_the_person_and_not_the_homeserver(synapse, bots, ada):
    room = await bots.team_room(ada)
    root = await bots.say(Account.LEAD, room, "hush card")
    edit = {
        "m.relates_to": {"rel_type": "m.replace", "event_id": root},
        "m.new_content": {"body": "hush edit"},
    }
    await bots.say(Account.LEAD, room, "* hush edit", more=edit)
    thread = {"m.relates_to": {"rel_type": "m.thread", "event_id": root}}
    file = Attachment("hush.diff", "text/x-diff", b"hush diff")
    await bots.say(Account.LEAD, room, "hush file", more=thread, file=file)
    seed = {
        "m.relates_to": {"rel_type": "m.annotation", "event_id": root, "key": "👍"},
        "dev.patchroom": "hush",
    }
    await bots.chat.send(Account.LEAD, room, seed, marker="seed", event_type="m.reaction")

    await ada.wait_for(lambda seen: seen.reacts_to == root)
    card, edited, attached, _ = ada.seen
    assert (card.body, edited.body, edited.replaces, attached.thread) == (
        "hush card",
        "hush edit",
        root,
        root,
    )
    assert await ada.download(attached) == b"hush diff"
    assert b"hush" not in (await ada.client.download(attached.content["file"]["url"])).body
    assert "hush" not in await as_the_homeserver_has_it(synapse, ada, room)


async def test_the_largest_content_fits_in_any_script_and_a_larger_one_is_refused(bots, ada):
    room = await bots.team_room(ada)
    thread = {
        "m.relates_to": {"rel_type": "m.thread", "event_id": await bots.say(Account.LEAD, room, "root")}
    }
    text = "語" * ((LARGEST_CONTENT - len(to_json({"msgtype": "m.text", "body": ""} | thread))) // 3)
    await bots.say(Account.LEAD, room, text, more=thread)
    await ada.wait_for(lambda seen: seen.body == text)
    with pytest.raises(Problem) as refusal:
        await bots.say(Account.LEAD, room, text * 2)
    assert not isinstance(refusal.value, Transient)


async def test_plaintext_is_told_from_ciphertext_once_a_room_turns_encrypted(synapse, bots, ada):
    room = await ada.create_room([bots.ids[Account.ADMIN]], encrypted=False)
    await bots.chat.join(Account.ADMIN, room)
    await ada.send(room, "plain")
    await bots.hears(Said, text="plain", in_clear=False, encrypted=False)
    await bots.catch_up(room)
    await ada.client.room_put_state(room, "m.room.encryption", {"algorithm": "m.megolm.v1.aes-sha2"})
    await in_clear(synapse, ada, room, {"msgtype": "m.text", "body": "smuggled"})
    await bots.hears(Said, text="smuggled", in_clear=True, encrypted=False)
    await bots.say(Account.ADMIN, room, "hush")
    assert (await ada.wait_for(lambda seen: seen.body == "hush")).encrypted
    await ada.send(room, "sealed")
    await bots.hears(Said, text="sealed", in_clear=False, encrypted=True)


@pytest.mark.parametrize("listen", [True, False])
async def test_a_new_device_reads_the_next_message(synapse, stopped, listen):
    login = await synapse.register()
    async with stopped.running(listen=listen) as bots, synapse.person(login) as laptop:
        room = await bots.team_room(laptop)
        for text in "one", "two":
            await bots.say(Account.LEAD, room, text)
        async with synapse.person(login) as phone:
            await bots.say(Account.LEAD, room, "three")
            await phone.wait_for(lambda seen: seen.body == "three")
            await laptop.wait_for(lambda seen: seen.body == "three")
            assert [seen.body for seen in phone.seen] == ["three"]


async def test_someone_who_was_removed_holds_no_key_to_what_follows(synapse, bots, ada):
    room = await bots.team_room(ada)
    async with synapse.person("guest") as guest:
        await bots.chat.invite(room, guest.user_id)
        await bots.hears(Membership, user=guest.user_id, membership="join")
        await bots.say(Account.LEAD, room, "welcome")
        await guest.wait_for(lambda seen: seen.body == "welcome")
        await bots.chat.remove(room, guest.user_id, "The invitation has expired.")
        later = await bots.say(Account.LEAD, room, "between us")
        await ada.wait_for(lambda seen: seen.body == "between us")
        sealed = await synapse.call(ada.client.access_token, "GET", "rooms", room, "event", later)
        assert sealed["content"]["session_id"] not in [key.id for key in guest.client.olm.inbound_group_store]


async def send_before_its_key(person, room, text):
    olm = person.client.olm
    olm.create_outbound_group_session(room)
    session = olm.outbound_group_sessions[room]
    key = {"algorithm": "m.megolm.v1.aes-sha2", "room_id": room, "session_id": session.id}
    key["session_key"] = session.session_key
    session.shared = True
    event_id = await person.send(room, text)

    async def send_the_key(synapse, user):
        (device,) = olm.device_store.active_user_devices(user)
        sealed = olm._olm_encrypt(olm.session_store.get(device.curve25519), device, "m.room_key", key)
        path = "sendToDevice", "m.room.encrypted", "late"
        await synapse.call(
            person.client.access_token, "PUT", *path, body={"messages": {user: {device.id: sealed}}}
        )

    return event_id, send_the_key


async def test_a_late_key_is_waited_for_across_a_restart_and_the_order_is_kept(synapse, stopped, ada):
    async with stopped.running() as bots:
        room = await bots.team_room(ada)
        await ada.send(room, "first")
        _, send_the_key = await send_before_its_key(ada, room, "second")
        await ada.react(await ada.wait_for(lambda seen: seen.body == "second"), "👍")
        await bots.catch_up(room)
        assert (bots.texts(), bots.all(Reacted)) == (["first"], [])
    async with stopped.running():
        await send_the_key(synapse, bots.ids[Account.ADMIN])
        await bots.hears(Reacted)
    assert [heard.type for heard in bots.heard[-2:]] == ["said", "reacted"]
    assert (bots.texts(), bots.all(Unreadable)) == (["first", "second"], [])


async def test_a_key_that_never_comes_is_reported_once(bots, ada, monkeypatch):
    monkeypatch.setattr(listener, "KEY_WAIT", 0.2)
    room = await bots.team_room(ada)
    lost, _ = await send_before_its_key(ada, room, "lost")
    ada.client.invalidate_outbound_session(room)
    await ada.send(room, "next")
    await bots.hears(Said, text="next")
    await bots.catch_up(room)
    assert [heard.event_id for heard in bots.all(Unreadable)] == [lost]


async def test_one_persons_ciphertext_is_not_heard_as_anothers(synapse, bots, ada, monkeypatch):
    monkeypatch.setattr(listener, "KEY_WAIT", 0.2)
    room = await bots.team_room(ada)
    async with synapse.person("bob") as bob:
        await bots.chat.invite(room, bob.user_id)
        await bots.hears(Membership, user=bob.user_id)
        await ada.send(room, "hello")
        _, sealed = ada.client.encrypt(room, "m.room.message", {"msgtype": "m.text", "body": "approve"})
        await in_clear(synapse, bob, room, sealed, "m.room.encrypted")
        await bots.hears(Unreadable, sender=bob.user_id)
    assert bots.texts() == ["hello"]


async def test_broken_keys_from_one_device_stop_nothing(synapse, bots, ada):
    room = await bots.team_room(ada)
    admin, token = bots.ids[Account.ADMIN], ada.client.access_token
    await ada.send(room, "hello")
    (device,) = ada.client.olm.device_store.active_user_devices(admin)
    for number, sealed in enumerate([{"type": 0, "body": "not base64"}, {"type": 1, "body": "AAAA"}]):
        content = {"algorithm": "m.olm.v1.curve25519-aes-sha2", "sender_key": "?"}
        messages = {admin: {"*": content | {"ciphertext": {device.curve25519: sealed}}}}
        await synapse.call(
            token, "PUT", "sendToDevice", "m.room.encrypted", str(number), body={"messages": messages}
        )
    await ada.send(room, "still there?")
    await bots.hears(Said, text="still there?")


@pytest.mark.parametrize("role", [Account.ADMIN, Account.FIXER])
async def test_one_time_keys_are_refilled_after_the_last_is_claimed(synapse, stopped, ada, monkeypatch, role):
    async with stopped.running(listen=False) as bots:
        wanted = {bots.ids[role]: {bots.kept(role)["device_id"]: "signed_curve25519"}}

    async def claim():
        claimed = await synapse.call(
            ada.client.access_token, "POST", "keys", "claim", body={"one_time_keys": wanted}
        )
        return claimed["one_time_keys"]

    assert all(await asyncio.gather(*(claim() for _ in range(50))))
    assert not await claim()
    monkeypatch.setattr(chat, "FIRST_KEY_CHECK", 0)
    unwanted = await ada.create_room([stopped.ids[Account.FIXER]])
    async with stopped.running():
        await eventually(claim)
        await ada.until(lambda: stopped.ids[Account.FIXER] not in ada.client.rooms[unwanted].users)


async def test_a_kicked_role_does_not_take_the_room_for_what_it_was(synapse, bots, ada):
    room = await ada.create_room([bots.ids[Account.ADMIN]], encrypted=False)
    await bots.chat.join(Account.ADMIN, room)
    await bots.say(Account.LEAD, room, "plain")
    await ada.client.room_kick(room, bots.ids[Account.LEAD])
    await ada.client.room_put_state(room, "m.room.power_levels", {"invite": 50})
    await ada.client.room_put_state(room, "m.room.encryption", {"algorithm": "m.megolm.v1.aes-sha2"})
    await ada.react(await ada.wait_for(lambda seen: seen.body == "plain"), "👀")
    await bots.hears(Reacted)
    await bots.say(Account.LEAD, room, "hush")
    assert (await ada.wait_for(lambda seen: seen.body == "hush")).encrypted


async def test_nothing_inside_a_ciphertext_passes_for_another_sender_or_for_state(
    synapse, bots, ada, monkeypatch
):
    monkeypatch.setattr(listener, "KEY_WAIT", 0)
    room = await bots.team_room(ada)
    await ada.send(room, "hello")
    _, template = ada.client.encrypt(room, "m.room.message", {})
    session = ada.client.olm.outbound_group_sessions[room]
    # Her own client would not survive reading these.
    ada.client.olm.inbound_group_store[room].clear()
    claims = {"room_id": room, "sender": "@owner:localhost", "event_id": "$other", "state_key": ""}
    payloads = [
        claims,
        claims | {"type": "m.room.tombstone", "content": {"replacement_room": "!other", "body": ""}},
        claims | {"type": "m.room.message", "content": {"msgtype": "m.text", "body": "mine"}},
    ]
    for number, plaintext in enumerate(["[" * 5000, "7", *map(json.dumps, payloads)]):
        sealed = template | {"ciphertext": session.encrypt(plaintext)}
        path = "rooms", room, "send", "m.room.encrypted", f"odd{number}"
        await synapse.call(ada.client.access_token, "PUT", *path, body=sealed)
    await bots.hears(Said, text="mine", sender=ada.user_id)
    assert (len(bots.all(Unreadable)), bots.all(Upgraded)) == (3, [])


async def test_a_device_that_replaces_a_broken_session_gets_a_new_room_key(bots, ada):
    room = await bots.team_room(ada)
    await bots.say(Account.ADMIN, room, "before")
    await ada.wait_for(lambda seen: seen.body == "before")
    await ada.send(room, "hello")
    olm = ada.client.olm
    olm.inbound_group_store[room].clear()
    olm.wedged_devices += olm.device_store.active_user_devices(bots.ids[Account.ADMIN])
    await ada.client.keys_claim(olm.get_users_for_key_claiming())
    await ada.client.send_to_device_messages()
    await ada.send(room, "again")
    await bots.hears(Said, text="again")
    await bots.say(Account.ADMIN, room, "after")
    await ada.wait_for(lambda seen: seen.body == "after")
