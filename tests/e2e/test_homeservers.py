import json

from tests.support.patchroom import CALC, PATIENCE, Room, broken_repo, calc_repo, open_office
from tests.support.synapse import own_synapse


async def mend(office, room, repo):
    await room.send("!fix")
    request = await room.expect("approval")
    await office.owner.react(request, "👍")
    await room.bundle("calc-1")
    assert (repo / "calc.py").read_text() == CALC
    return request


async def moderate(synapse, room, act, **details):
    return await synapse.call(room.person.client.access_token, "POST", "rooms", room.id, act, body=details)


async def test_the_whole_job_runs_under_default_rate_limits_and_no_reply_is_lost(tmp_path):
    repo = broken_repo(tmp_path / "calc")
    async with (
        own_synapse(tmp_path / "synapse", default_limits=True) as synapse,
        open_office(synapse, tmp_path / "home", matrix={"encrypt_rooms": True}) as office,
    ):
        room = await office.team("calc", repo)
        await mend(office, room, repo)
        card = await room.expect("run")
        await office.owner.wait_for(
            lambda s: s.replaces == card.event_id and "merged" in s.body, timeout=PATIENCE
        )

        # Two people's allowances are more than the admin's one, so it is told to wait.
        bob = await office.colleague(room, "bob", "member")
        asked = [(bob, await bob.send("!board")) for _ in range(7)]
        asked += [(room, await room.send("!board")) for _ in range(3)]
        for view, command in asked:
            await view.answer_to(command)
        answers = [s for s in room.messages if s.content.get("m.relates_to", {}).get("m.in_reply_to")]
        answered = [answer.content["m.relates_to"]["m.in_reply_to"]["event_id"] for answer in answers]
        assert answered[-10:] == [command for _, command in asked]


async def test_one_account_serves_every_role(synapse, tmp_path):
    repo, login = broken_repo(tmp_path / "calc"), await synapse.register("bot")
    account = {
        "shared_secret": None,
        "user": login.user_id,
        "password": login.password,
        "encrypt_rooms": True,
    }
    async with open_office(synapse, tmp_path / "home", matrix=account) as office:
        room = await office.team("calc", repo)
        request = await mend(office, room, repo)
        assert {seen.sender for seen in room.messages} == {login.user_id}
        headings = [seen.body.split()[0] for seen in room.messages if seen.thread == request.thread]
        assert headings[:6] == ["lead", "locator", "fixer", "verifier", "lead", "archivist"]


async def test_a_run_outlasts_a_kick_revoked_tokens_and_an_upgrade(synapse, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    async with open_office(synapse, tmp_path / "home", matrix={"encrypt_rooms": True}) as office:
        ada, bots = office.owner, office.bots
        old = await office.team("calc", repo)
        await ada.until(lambda: ada.client.rooms[old.id].joined_count == 8)

        await moderate(synapse, old, "kick", user_id=bots.user("locator"))
        for path in bots.home.glob("matrix/*/*.json"):
            if (kept := json.loads(path.read_text()))["user_id"] in (bots.user("admin"), bots.user("fixer")):
                await synapse.call(kept["access_token"], "POST", "logout", body={})
        await ada.until(lambda: len(ada.client.device_store[bots.user("admin")]) == 2, PATIENCE)
        await old.send("!fix")
        await old.expect("approval")
        speakers = {seen.sender for seen in old.messages}
        assert {bots.user("locator"), bots.user("fixer")} <= speakers

        bob = await office.colleague(old, "bob", "member")
        made = await moderate(synapse, old, "upgrade", new_version="12")
        new = Room(ada, made["replacement_room"])
        await office.dm.expect(saying=f"{bots.user('admin')} can't get into the room")
        path = "rooms", new.id, "state", "m.room.power_levels", ""
        levels = await synapse.call(ada.client.access_token, "GET", *path)
        levels["users"][bots.user("admin")] = 50
        await synapse.call(ada.client.access_token, "PUT", *path, body=levels)
        await moderate(synapse, new, "invite", user_id=bots.user("admin"))
        await new.expect(saying="The team works here now")
        await bob.person.until(lambda: new.id in bob.person.client.rooms, PATIENCE)
        await new.send("!approve calc-1")
        await new.bundle("calc-1")
        assert (await new.expect("summary")).sender == bots.user("archivist")
        assert (
            sum("can't get into the room" in s.body and "admin:" in s.body for s in office.dm.messages) == 1
        )
        assert (repo / "calc.py").read_text() == CALC


async def test_a_banned_role_is_reported_in_a_new_dm_when_the_manager_was_kicked(synapse, office, tmp_path):
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    ada, manager = office.owner, office.bots.user("manager")
    own = Room(ada, await ada.create_room([manager]))
    assert "calc" in (await own.ask("!teams")).body
    await ada.client.room_leave(office.dm.id)
    await moderate(synapse, own, "kick", user_id=manager)
    await room.ask("!board")
    await moderate(synapse, room, "ban", user_id=office.bots.user("lead"))
    report = await ada.wait_for(lambda seen: "lift any ban" in seen.body, timeout=PATIENCE)
    assert (report.sender, report.room in (room.id, own.id, office.dm.id)) == (manager, False)
