import asyncio
import sqlite3
from contextlib import closing

from tests.support.crashes import survive_kills
from tests.support.patchroom import broken_repo, open_office
from tests.support.synapse import own_synapse


async def test_thirty_kills_give_one_merge_no_doubled_message_and_a_valid_chain(synapse, tmp_path):
    async with open_office(synapse, tmp_path / "home", matrix={"encrypt_rooms": True}) as office:
        await survive_kills(office, tmp_path, kills=30, seed=1)


async def test_200_commands_sent_during_downtime_get_200_answers_in_order(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"))
    await room.send("!fix")
    request = await room.expect("approval")
    await office.bots.kill()
    sent = [await room.send(f"!decide Choice {number}") for number in range(1, 201)]
    await office.owner.react(request, "👍")
    await office.bots.start()
    await room.answer_to(sent[-1])
    await room.expect("summary")
    answers = [seen for seen in room.messages if seen.body.startswith("Recorded as")]
    assert [seen.content["m.relates_to"]["m.in_reply_to"]["event_id"] for seen in answers] == sent
    assert [int(seen.body.split()[3].rstrip(".")) for seen in answers] == list(range(1, 201))


async def test_a_kill_during_spinup_or_teardown_makes_one_room_and_finishes(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    for command, answer in ((f"!spinup calc {repo}", "is up"), ("!teardown calc", "torn down")):
        await office.dm.send(command)
        for life in (0.1, 0.5, 0.9):
            await asyncio.sleep(life)
            await office.bots.kill()
            await office.bots.start()
        await office.dm.expect(saying=answer)
    await office.dm.ask("!teams")
    assert len(office.dm.messages) == 4
    assert [room.name for room in office.owner.client.rooms.values()].count("calc") == 1


async def test_with_the_homeserver_down_a_run_awaits_dispatch_and_then_goes_on(tmp_path):
    async with (
        own_synapse(tmp_path / "synapse") as synapse,
        open_office(synapse, tmp_path / "home") as office,
    ):
        room = await office.team("calc", broken_repo(tmp_path / "calc"), "gate=no-such-program")
        await room.send("!fix")
        await room.expect("blocked")
        # The gate's slow trial ends while the homeserver is away, and starts the blocked card again.
        await room.ask('!set gate "sleep 2; python -m unittest"')
        synapse.stop()
        with closing(sqlite3.connect(office.bots.home / "patchroom.db")) as db:
            while db.execute("SELECT state FROM runs WHERE id = 2").fetchone() != ("awaiting_dispatch",):
                await asyncio.sleep(0.1)
        await synapse.restart()
        await room.expect("handoff", "→ locator", nth=1)
        assert len([seen for seen in room.messages if seen.meta["kind"] == "run"]) == 2


async def test_a_dm_and_a_room_are_caught_up_in_the_order_that_they_were_written(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"), surveyed=False)
    await office.bots.kill()
    sent = [(place, await place.send("!decide calc Go on")) for place in (office.dm, room, office.dm, room)]
    await office.bots.start()
    answers = [(await place.answer_to(event)).body.split()[3] for place, event in sent]
    assert answers == ["1.", "2.", "3.", "4."]
