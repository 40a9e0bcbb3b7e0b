import asyncio

from tests.support.patchroom import Room, broken_repo, calc_repo
from tests.support.repos import git


async def gone(room, person):
    await room.person.until(lambda: person.user_id not in room.person.client.rooms[room.id].users)


async def test_each_rank_can_do_only_what_it_was_granted(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"))
    other = await office.team("other", calc_repo(tmp_path / "other"), surveyed=False)
    guest, member, maintainer = [
        await office.colleague(room, r, r) for r in ("guest", "member", "maintainer")
    ]
    stranger = Room(await office.person("eve"), room.id)
    await office.owner.client.room_invite(room.id, stranger.person.user_id)

    assert f"{office.owner.user_id} can grant that" in (await stranger.ask("!board")).body
    assert "empty" in (await guest.ask("!board")).body
    assert "need to be a member" in (await guest.ask("!fix")).body
    assert "Only an owner" in (await maintainer.ask("!teardown")).body
    assert "Only an owner" in (await maintainer.ask("!set approvals 1")).body
    assert "other" not in (await member.ask("!teams")).body
    assert "names the team other" in (await room.ask("!teardown other")).body
    assert "empty" in (await other.ask("!board")).body

    await member.send("!fix")
    request = await room.expect("approval")
    assert set(request.content["m.mentions"]["user_ids"]) == {office.owner.user_id, maintainer.person.user_id}
    await member.person.react(request, "👍")
    await room.expect("reply", f"{member.person.user_id}: You need to be a maintainer")

    dm = Room(maintainer.person, await maintainer.person.create_room([office.bots.user("manager")]))
    await maintainer.person.until(lambda: maintainer.person.client.rooms[dm.id].joined_count == 2)
    assert "other" not in (await dm.ask("!rollup")).body
    assert "Name a team first" in (await dm.ask("!board other")).body
    assert "calc-1" in (await dm.ask("!approvals")).body
    assert "Say which request" in (await dm.ask("!approve")).body
    await dm.ask("!approve calc-1")
    bundle = await room.bundle("calc-1")
    acts = {record["kind"]: record["actor"] for record in bundle["evidence"]}
    assert (acts["request"], acts["vote"]) == (member.person.user_id, maintainer.person.user_id)


async def test_a_strangers_invitation_is_declined(office):
    eve, manager = await office.person("eve"), office.bots.user("manager")
    room = await eve.create_room([manager])
    await eve.until(lambda: manager not in eve.client.rooms[room].users)
    assert not eve.seen


async def test_a_guests_invitation_expires_and_is_good_for_one_visit(office, tmp_path):
    room = await office.team("calc", calc_repo(tmp_path / "calc"), surveyed=False)
    brief = await office.person("brief")
    await room.ask(f"!guest {brief.user_id} 3s")
    await office.owner.until(lambda: brief.user_id in office.owner.client.rooms[room.id].users)
    await gone(room, brief)

    visitor = await office.colleague(room, "visitor", "guest")
    await visitor.person.client.room_leave(room.id)
    assert visitor.person.user_id not in (await room.ask("!settings")).body


async def test_what_is_not_an_approval_never_approves(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    before = git(repo, "rev-parse", "main")
    room = await office.team("calc", repo)
    await room.send("!fix")
    request = await room.expect("approval")
    await office.owner.wait_for(lambda seen: seen.reacts_to == request.event_id)

    for text in ("yes", "lgtm", "> approve", "approve?", "approve of this I do not"):
        said = await room.send(text, request.thread)
    new = {"msgtype": "m.text", "body": "!approve calc-1"}
    edit = {"m.new_content": new, "m.relates_to": {"rel_type": "m.replace", "event_id": said}}
    await office.owner.send_event(room.id, new | {"body": "* !approve calc-1"} | edit)
    assert "Reply to the request for calc-1" in (await room.ask("approve")).body
    await office.owner.react(request, "👀")
    await office.owner.react(await room.expect("run"), "👍")
    assert request.event_id in (await room.expect("reply", "Open the request")).body
    assert "waiting for approval" in (await room.ask("!status 1")).body
    assert git(repo, "rev-parse", "main") == before

    fallback = f"> <{request.sender}> calc-1 is proven\n> Merge?\n\nYes"
    reply = {"m.relates_to": {"m.in_reply_to": {"event_id": request.event_id}}}
    await office.owner.send_event(room.id, {"msgtype": "m.text", "body": fallback} | reply)
    await room.expect("summary")


async def test_two_approvals_exclude_the_requester_and_anyone_revoked_since(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"))
    bob, cy, di = [await office.colleague(room, name, "maintainer") for name in ("bob", "cy", "di")]
    await room.ask("!set approvals 2")
    await room.ask("!set self_approval off")
    await room.send("!fix")
    request = await room.expect("approval", "It takes 2 approvals")

    assert "your own request" in (await room.ask("approve", request.thread)).body
    assert "1 of 2" in (await bob.ask("approve", request.thread)).body
    assert "1 of 2" in (await bob.ask("approve", request.thread)).body
    await room.ask(f"!revoke {bob.person.user_id}")
    await gone(room, bob.person)
    assert "1 of 2" in (await cy.ask("approve", request.thread)).body
    await di.person.react(request, "👍\ufe0f")
    await room.expect("summary", f"approved by {cy.person.user_id}, {di.person.user_id}.")


async def test_of_two_answers_at_once_one_wins_and_the_other_is_told(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"))
    bob = await office.colleague(room, "bob", "maintainer")
    await room.send("!fix")
    request = await room.expect("approval")
    await asyncio.gather(office.owner.react(request, "👍"), bob.person.react(request, "👎"))
    await room.expect("reply", "already decided")
    assert (await room.file("!proof 1")).count(b'"kind": "vote"') == 1


async def test_one_reminder_then_expiry_and_retry_asks_again_without_redoing_the_work(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"))
    await room.ask("!set expiry 3s")
    await room.send("!fix")
    request = await room.expect("approval")
    await room.expect("blocked", "expired")
    assert len([seen for seen in room.messages if "still waits" in seen.body]) == 1
    assert "has expired" in (await room.ask("approve", request.thread)).body

    await room.ask("!set expiry default")
    await room.send("!retry calc-1")
    await office.owner.react(await room.expect("approval", nth=1), "👍")
    bundle = await room.bundle("calc-1")
    assert [step["member"] for step in bundle["steps"]] == ["approval", "merge", "archivist"]
    assert "failed" not in bundle["quality_gates"].values()
