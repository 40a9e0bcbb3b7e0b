from tests.support.model import call, edit, finish, triaged, write
from tests.support.patchroom import calc_repo, open_office, unit_test


def adding(name, body, check):
    """One whole attempt of the coder, in a module of its own."""
    test = unit_test(name, check).replace("from calc", f"from {name}")
    return [write(f"{name}.py", body), write(f"test_{name}.py", test), finish(f"Add {name}")]


def part(title, after=()):
    return {"title": title, "spec": f"{title}.", "accept": [f"{title} works."], "after": list(after)}


async def test_one_person_runs_two_standing_teams_and_a_disposable_one_from_one_dm(synapse, tmp_path):
    repos = {name: calc_repo(tmp_path / name) for name in ("api", "docs", "spike")}
    archetypes = {
        f"our-{name}": {"repo": str(repo), "gate": "python -m unittest"} for name, repo in repos.items()
    }
    async with open_office(synapse, tmp_path / "home", model=True, archetypes=archetypes) as office:
        dm, model = office.dm, office.model

        async def said(text):
            return (await dm.ask(text)).body

        async def merge(room, card, nth=0):
            await office.owner.react(await room.expect("approval", card=card, nth=nth), "👍")
            await room.expect("summary", "is merged", card)

        api, docs = [await office.team(name, f"our-{name}", "keep") for name in ("api", "docs")]
        spike = await office.team("spike", "our-spike")
        assert "Never had work: spike" in await said("!autodispose")

        model.script("fixer", [write("README.md", "# calc\n\nSee quarter().\n"), finish("Describe quarter")])
        await dm.ask("!dispatch docs Describe quarter\naccept: the README names it")
        early = await docs.expect("approval", card="docs-1")

        parts = [part("Make half exact"), part("Add quarter", after=[1])]
        model.script("lead", triaged(question="Which fractions?"))
        model.script("lead", call("finish", spec="Quarters.", difficulty="large", parts=parts))
        exact = [edit("calc.py", "n // 2", "n / 2"), write("test_half.py", unit_test("half", "half(3), 1.5"))]
        model.script("fixer", [*exact, finish("Keep the fraction")])
        await dm.ask("!dispatch api Support fractions\nfoundation")
        question = await api.expect("question", card="api-1")
        assert "Backlog (1)\n• api-1 · Support fractions · waiting for an answer" in await said("!board api")
        await api.send("Quarters", question.thread)
        await api.expect("handoff", "split it into 2 cards", "api-1")

        assert "It starts by itself when api-1 is merged" in await said("!link docs-1 after api-1")
        assert "cycle" in await said("!link api-2 after docs-1")
        await office.owner.react(early, "👍")
        await docs.expect(saying="out of date")
        assert "backlog" in await said("!dispatch spike Try thirds\nafter: docs-1")
        await api.expect("approval", card="api-2")
        assert (await said("!rollup")).splitlines()[1:] == [
            "api · 2 cards: 1 backlog, 1 in review · 5,500 tokens",
            "• api-2 · Make half exact · waiting for approval · foundation · holds up api-1",
            "• api-1 · Support fractions · after api-2 · foundation · holds up docs-1",
            "docs · 1 card: 1 backlog · 4,400 tokens",
            "• docs-1 · Describe quarter · after api-1 · holds up spike-1",
            "spike · 1 card: 1 backlog",
            "!approvals lists what waits for you.",
        ]
        assert "4. Then (1)\n• spike-1" in await said("!plan")
        assert "Appeared (4)" in await said("!diff")
        await dm.ask("!watch docs 10s")

        await office.bots.kill()
        await office.bots.start()
        quarter = "from calc import half\n\n\ndef quarter(n):\n    return half(half(n))\n"
        model.script("fixer", adding("quarter", quarter, "quarter(1), 0.25"))
        model.script("fixer", adding("third", "def third(n):\n    return n / 3\n", "third(6), 2"))
        await merge(api, "api-2")
        await merge(api, "api-1")
        await merge(docs, "docs-1", nth=1)
        await merge(spike, "spike-1")
        assert len(model.asked("fixer")) == 4
        assert (await api.bundle("api-1"))["quality_gates"]["verdict_for_merged_commit"] == "passed"
        assert "quarter" in (repos["docs"] / "README.md").read_text()
        await dm.expect(saying="Merged (1)\n• docs-1")
        assert "Merged (3)" in await said("!diff")
        assert "Nothing has changed" in await said("!diff")

        assert "I would tear down 1 team: spike" in await said("!autodispose dry")
        assert "Standing: api, docs" in await said("!autodispose")
        await dm.expect(saying="spike is torn down")
        assert "docs is torn down" in await said("!teardown docs")
        assert (await said("!rollup")).startswith("api · 2 cards: 2 done")
        assert len(list(office.bots.home.glob("teams/*"))) == 1
