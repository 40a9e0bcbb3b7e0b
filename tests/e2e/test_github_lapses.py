from tests.support.github.office import github_office, polled, until
from tests.support.model import finish, write
from tests.support.patchroom import CALC, good_fix


async def test_an_approval_that_lapses_during_an_outage_or_in_the_queue_merges_nothing(synapse, tmp_path):
    async with github_office(synapse, tmp_path) as office:
        project, github = office.project, office.github
        broken = project.push("main", {"calc.py": CALC.replace("a + b", "a - b")})
        room = await office.team("calc", "acme/calc")
        bob, cy = [await office.colleague(room, name, "maintainer") for name in ("bob", "cy")]
        await room.send("!fix")
        request = await room.expect("approval")

        outage = github.fail("PUT .*/merge$", 502)
        outage.times = 1000
        await bob.person.react(request, "👍")
        await until(outage.met.is_set)
        await room.ask(f"!revoke {bob.person.user_id}")
        await room.expect("blocked", "no longer stands")
        outage.times = 0

        project.rules = [{"type": "merge_queue"}]
        await room.send("!retry 1")
        await cy.person.react(await room.expect("approval", nth=1), "👍")
        await room.expect("handoff", "is in the merge queue")
        await room.ask(f"!revoke {cy.person.user_id}")
        (pull,) = project.pulls
        await until(lambda: pull.state == "closed")
        assert project.tips["main"] == broken

        await room.send("!retry 1")
        await room.expect("approval", nth=2)
        assert pull.state == "open"
        await office.owner.react(await room.ask("!teardown"), "👍")
        await until(lambda: pull.state == "closed")


async def test_a_persons_failing_commit_is_mended_and_not_undone(synapse, tmp_path):
    async with github_office(synapse, tmp_path, model=True) as office:
        project = office.project
        office.model.script("fixer", good_fix())
        room = await office.team("calc", "acme/calc")
        await room.send("!fix half(3) gives 1")
        await room.expect("approval")
        mended = CALC.replace("//", "/")
        office.model.always("fixer", [write("calc.py", mended), finish("Mend add")])
        project.push("patchroom/calc-1", {"calc.py": mended.replace("a + b", "0"), "NOTES": "Mine\n"})
        await office.owner.react(await room.expect("approval", nth=1), "👍")
        await room.expect("summary")
        assert (project.read("calc.py"), project.read("NOTES")) == (mended, "Mine\n")


async def test_a_breakage_that_begins_during_a_repair_gets_its_run_afterwards(synapse, tmp_path):
    async with github_office(synapse, tmp_path) as office:
        project = office.project
        room = await office.team("calc", "acme/calc")
        broken = project.push("main", {"calc.py": CALC.replace("a + b", "a - b")})
        project.workflow(broken, "failure", name="Lint")
        await room.expect("approval", card="calc-1")
        project.workflow(broken, "failure", name="Docs")
        await polled(office)
        await room.ask("!cancel 1")
        assert "Docs" in (await room.expect("run", card="calc-2")).body
