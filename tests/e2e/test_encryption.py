import json
from contextlib import AsyncExitStack

from tests.support.js_client import JsPerson
from tests.support.patchroom import CALC, Bots, Office, Room, broken_repo, open_office


async def test_the_whole_job_runs_for_a_client_that_accepts_only_signed_devices(synapse, tmp_path):
    login, repo = await synapse.register("ada"), broken_repo(tmp_path / "calc")
    bots = Bots(tmp_path / "home", {"owners": [login.user_id], "matrix": synapse.matrix()})
    async with AsyncExitStack() as stack:
        ada = await stack.enter_async_context(JsPerson.sign_in(synapse.url, login.user_id, login.password))
        stack.push_async_callback(bots.stop)
        await bots.start()
        dm = Room(ada, await ada.direct_room(bots.user("manager")))
        await dm.expect(saying="!spinup")
        room = await Office(bots, ada, dm, None, synapse, stack).team("calc", repo)
        await room.ask("!set approve_with reply")
        await room.send("!fix")
        request = await room.expect("approval")

        await ada.react(request, "👍")
        await room.expect("reply", f"{login.user_id}: ")
        await bots.kill()
        await ada.reply(request, "lgtm")
        await bots.start()
        bundle = await room.bundle("calc-1")
        assert (repo / "calc.py").read_text() == CALC
        assert login.user_id in json.dumps(bundle["approvals"])
        card = await room.expect("run")
        await ada.wait_for(lambda seen: seen.replaces == card.event_id and "merged" in seen.body)
        roles = ["admin", "lead", "locator", "fixer", "verifier", "archivist"]
        assert {seen.sender for seen in room.messages} == set(map(bots.user, roles))
        assert all(seen.encrypted for seen in ada.seen if seen.type == "m.room.message")
        await ada.until(lambda: not ada.unreadable)

        own = Room(ada, await ada.create_room([bots.user("manager")]))
        assert "calc" in (await own.ask("!teams")).body

        # The client does refuse an unsigned device, which is what plain nio has.
        bob = await stack.enter_async_context(synapse.person("bob"))
        await room.ask(f"!guest {bob.user_id}")
        unsigned = await bob.send(room.id, "hello")
        assert "SENDER_DEVICE" in await ada.until(lambda: ada.unreadable.get(unsigned))


async def test_a_plaintext_command_is_refused_and_a_new_device_is_answered(synapse, tmp_path):
    async with open_office(synapse, tmp_path / "home", matrix={"encrypt_rooms": True}) as office:
        command, path = (
            {"msgtype": "m.text", "body": "!teams"},
            ("rooms", office.dm.id, "send", "m.room.message", "1"),
        )
        sent = await synapse.call(office.owner.client.access_token, "PUT", *path, body=command)
        refusal = await office.dm.answer_to(sent["event_id"])
        assert (refusal.encrypted, "that message wasn't" in refusal.body) == (True, True)
        async with synapse.person(synapse.logins[office.owner.user_id]) as phone:
            assert "!spinup" in (await Room(phone, office.dm.id).ask("!help")).body


async def test_a_message_whose_key_never_comes_gets_one_notice_even_across_a_restart(synapse, tmp_path):
    async with open_office(synapse, tmp_path / "home", matrix={"encrypt_rooms": True}) as office:
        olm, dm = office.owner.client.olm, office.dm
        olm.create_outbound_group_session(dm.id)
        olm.outbound_group_sessions[dm.id].shared = True
        lost = await dm.send("!teams")
        assert "couldn't decrypt" in (await dm.answer_to(lost)).body
        await office.bots.kill()
        await office.bots.start()
        office.owner.client.invalidate_outbound_session(dm.id)
        assert "!spinup" in (await dm.ask("!help")).body
        assert sum("couldn't decrypt" in seen.body for seen in dm.messages) == 1
