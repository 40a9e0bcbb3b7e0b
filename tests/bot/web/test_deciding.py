from agents.messages.rooms import direct
from agents.teams import people
from agents.teams.teardown import tear_down
from storage import approvals, outbox, outside_steps, rooms, runs, steps, teams
from storage.grants import Grant, Rank
from storage.outside_steps import OutsideStep
from tests.support.pending_run import COMMIT, SMALL_DIFF, ask_for, diff_adding, pending_run
from tests.support.record import OWNER, add_team
from tests.support.web import form_of

BOB = "@bob:example.org"


async def waiting(site, choices=None, bob=Rank.MAINTAINER, **proof):
    def make(tx):
        team = teams.update(tx, add_team(tx).id, choices=choices or {})
        people.allow(tx, Grant(person=BOB, team=team.id, rank=bob), OWNER)
        return team, pending_run(tx, team, **proof)

    return await site.db.write(make)


async def vote(http, choice, headers=None, **fields):
    """Sends the form whether or not the page offers it."""
    form = form_of(await http.get("/"), "/sign-out") | {"commit": COMMIT, "choice": choice} | fields
    return await http.post("/approvals/1", data=form, headers=headers)


async def offered(http):
    page = (await http.get("/runs/1")).text
    return [c for c in ("approve", "approve_anyway", "revise", "reject") if f'value="{c}"' in page]


async def state(site):
    return (await site.db.read(approvals.get, 1)).state


async def test_two_people_approve_and_the_room_is_told_of_each(site):
    team, run = await waiting(site, {"approvals": 2})
    async with site.signed_in(OWNER) as ada, site.signed_in(BOB) as bob:
        assert await offered(ada) == ["approve", "revise", "reject"]
        for _ in range(2):
            assert (await vote(ada, "approve")).headers["location"] == "/runs/1"
        assert (await state(site), await offered(ada)) == ("pending", ["revise", "reject"])
        await vote(bob, "approve")
        assert (await state(site), (await site.db.read(runs.get, run.id)).state) == ("granted", "running")
        assert "already decided" in (await vote(ada, "reject")).text
    said = await site.db.read(outbox.waiting_for, rooms.of_team(team.id))
    voters = [letter.payload["message"]["person"] for letter in said if letter.type == "VotedInConsole"]
    assert voters == [OWNER, OWNER, BOB]


async def test_without_self_approval_nobody_approves_what_their_own_agent_wrote(site):
    def hand_in(tx):
        step = next(step for step in steps.of_run(tx, run.id) if step.member == "fixer")
        outside_steps.add(tx, OutsideStep(id=step.id, due_at=0, opened_by=BOB, change="d" * 40))
        ask_for(tx, team, run, "d" * 40, SMALL_DIFF)

    team, run = await waiting(site, {"self_approval": False})
    async with site.signed_in(BOB) as bob:
        assert "approve" in await offered(bob)
        await site.db.write(hand_in)
        form = form_of(await bob.get("/runs/1"), "/approvals/2") | {"choice": "approve"}
        assert "own agent" in (await bob.post("/approvals/2", data=form)).text
    assert (await site.db.read(approvals.get, 2)).state == "pending"


async def test_a_form_counts_only_from_our_own_page_and_for_the_commit_that_it_showed(site):
    team, run = await waiting(site)
    async with site.signed_in(OWNER) as ada, site.signed_in(BOB) as bob:
        assert (await vote(ada, "approve", token="")).status_code == 403
        assert (await vote(ada, "approve", **form_of(await bob.get("/"), "/sign-out"))).status_code == 403
        assert (await vote(ada, "approve", {"origin": "http://127.0.0.1:1"})).status_code == 403
        assert (await vote(ada, "maybe")).status_code == 400
        assert (await vote(ada, "reject", note="x" * 200_000)).status_code == 413
        assert "another commit" in (await vote(ada, "approve", commit="d" * 40)).text
        assert "Nothing was approved" in (await vote(ada, "approve", note="if you rename it")).text
        assert "Write what to change" in (await vote(ada, "revise")).text
        await site.db.write(ask_for, team, run, "d" * 40, diff_adding("other.py", ["pass"]))
        assert "out of date" in (await vote(ada, "approve")).text
        assert await site.db.read(approvals.votes, 1) == await site.db.read(approvals.votes, 2) == []
        page = await ada.get("/runs/1")
        assert form_of(page, "/approvals/2")["commit"] == "d" * 40
        assert "other.py" in page.text and "size.py" not in page.text


async def test_a_member_decides_nothing_and_a_suspect_change_takes_approve_anyway(site):
    await waiting(site, bob=Rank.MEMBER, verdict="suspect")
    async with site.signed_in(OWNER) as ada, site.signed_in(BOB) as bob:
        assert (await offered(bob), await offered(ada)) == ([], ["approve_anyway", "revise", "reject"])
        for choice in ("approve_anyway", "reject"):
            assert "You need to be a maintainer" in (await vote(bob, choice)).text
        assert "is suspect" in (await vote(ada, "approve")).text
        await vote(ada, "approve_anyway")
    assert await state(site) == "granted"


async def test_a_team_that_takes_only_encrypted_replies_can_send_back_here_but_not_approve(site):
    await waiting(site, {"approve_with": "reply", "self_approval": False})
    async with site.signed_in(OWNER) as ada, site.signed_in(BOB) as bob:
        assert "your own request" in (await vote(ada, "approve")).text
        assert await offered(bob) == ["revise", "reject"]
        assert "only an encrypted reply" in (await vote(bob, "approve")).text
        await vote(bob, "revise", note="Rename it.\r\nAnd test it.")
    (cast,) = await site.db.read(approvals.votes, 1)
    assert (await state(site), cast.note, cast.encrypted) == ("revised", "Rename it.\nAnd test it.", False)


async def test_a_teardown_is_confirmed_on_the_board_by_an_owner_alone(site):
    team, _ = await waiting(site)
    await site.db.write(lambda tx: tear_down(tx, team, OWNER, direct(tx, OWNER)))
    async with site.signed_in(OWNER) as ada, site.signed_in(BOB) as bob:
        assert "Only owners can decide this" in (await bob.get("/teams/api")).text
        form = form_of(await ada.get("/teams/api"), "/approvals/2") | {"choice": "approve"}
        his = form | form_of(await bob.get("/"), "/sign-out")
        assert "Only an owner" in (await bob.post("/approvals/2", data=his)).text
        assert "closing" in (await ada.post("/approvals/2", data=form, follow_redirects=True)).text
    assert (await site.db.read(teams.get, team.id)).state == "closing"
