import io

from PIL import Image

from tests.support.model import call, finish, write
from tests.support.patchroom import broken_repo, calc_repo, cli, good_fix, open_office
from tests.support.repos import git

TEMPLATE = """\
# {{TEAM_NAME}} keeps this comment.
gate: {{GATE}}
model: openai:teams-own
members:
  - lead
  - locator
  - fixer: {review: true}
  - verifier
  - {name: changelog, read_only: false, instructions: Add a line to CHANGES.md.}
  - {name: security, instructions: Look for division by zero.}
  - delivery
  - approval
  - merge
  - archivist
routes:
  lead: [{when: {difficulty: small}, to: fixer}]
  changelog:
    - {when: {only_paths: "*.md"}, to: end}
    - {when: {paths: calc.py, judge: It changes arithmetic.}, to: security}
    - default: delivery
"""


async def upload(room, name, data, caption="", encrypted=False):
    sent, keys = await room.person.client.upload(io.BytesIO(data), encrypt=encrypted, filesize=len(data))
    where = {"file": keys | {"url": sent.content_uri}} if encrypted else {"url": sent.content_uri}
    content = {"msgtype": "m.file", "body": caption or name, "filename": name, **where}
    return await room.person.send_event(room.id, content)


async def attached(room, name):
    seen = await room._first(lambda seen: seen.content.get("filename") == name, name)
    return seen.content, await room.person.download(seen)


async def test_a_team_from_an_archetype_works_as_its_blueprint_says(synapse, tmp_path):
    repo, template = calc_repo(tmp_path / "calc: it's"), tmp_path / "mine.team.yaml"
    template.write_text(TEMPLATE)
    gate = 'python3 -m unittest # it\'s: "all"'
    archetypes = {"sums": {"repo": str(repo), "gate": gate, "template": str(template)}}
    async with open_office(
        synapse, tmp_path / "home", model=True, matrix={"encrypt_rooms": True}, archetypes=archetypes
    ) as office:
        model, room = office.model, await office.team("calc", "sums")
        await office.dm.expect(saying="It is disposable")
        assert "standing" in (await room.ask("!set keep on")).body
        assert "lead → locator → fixer" in (await room.ask("!blueprint")).body
        picture, png = await attached(room, "calc.png")
        assert picture["msgtype"] == "m.image"
        assert Image.open(io.BytesIO(png)).size == (picture["info"]["w"], picture["info"]["h"])
        _, text = await attached(room, "calc.team.yaml")
        assert text.startswith(b"# calc keeps this comment.\n")

        model.script("fixer", good_fix(), [write("NOTES", "n is never a divisor\n"), finish()])
        model.script("writer", [write("CHANGES.md", "Halves\n"), call("finish", summary="Noted it.")])
        model.always("judge", call("finish", holds=True))
        model.script("reader", call("finish", passed=False, summary="Say why n is safe."))
        await room.send("!fix half(3) is 1")
        review = await room.expect("approval", "fixer waits for your review")
        assert not model.asked("fixer")

        # The run under way keeps its graph, so it asks again although the team's new one wouldn't.
        lax = text.replace(b"fixer: {review: true}", b"fixer").replace(b"\n", b"\r\n")
        saved = await room.answer_to(await upload(room, "calc.team (1).yaml", lax, "!edit", encrypted=True))
        assert "revision 2" in saved.body
        await room.person.reply(review, "revise keep the name")
        for again in (1, 2):
            review = await room.expect("approval", "fixer waits for your review", nth=again)
            await room.person.react(review, "👍")
        await room.person.react(await room.expect("approval", "is proven"), "👍")
        bundle = await room.bundle("calc-1")
        assert " ".join(step["member"] for step in bundle["steps"]) == (
            "lead fixer lead fixer verifier changelog verifier changelog security "
            "fixer verifier changelog security delivery approval merge archivist"
        )
        assert git(repo, "show", "main:CHANGES.md") == "Halves"
        assert "keep the name" in model.asked("fixer")[0].text
        assert "Say why n is safe." in model.asked("fixer")[-1].text
        assert "Look for division by zero." in model.asked("reader")[0].text
        assert {asked.body["model"] for asked in model.requests} == {"teams-own"}
        claims = [record["payload"] for record in bundle["evidence"] if record["kind"] == "claim"]
        assert {"about": "route", "sentence": "It changes arithmetic.", "holds": True, "why": ""} in claims


async def test_with_no_model_a_person_makes_the_check_that_a_route_might_ask_for(office, tmp_path):
    room = await office.team("calc", broken_repo(tmp_path / "calc"), "template=security keep")
    await room.send("!fix")
    await room.person.react(
        await room.expect("approval", "security has no model, so its check is yours"), "👍"
    )
    await room.expect("approval", "is proven")

    page = office.bots.home / "blueprints" / "calc.md"
    assert "Upload" in (await office.dm.ask("!blueprint edit calc")).body
    await upload(office.dm, "calc.md", b"#" * 400_001)
    await office.dm.expect(saying="Not saved. calc.md is over 400,000 bytes")
    edited = page.read_text().replace("turns: 10", "turns: 4")
    assert "Send !edit" in (await room.answer_to(await upload(room, "calc.md", edited.encode()))).body
    assert "customized" in (await room.ask("!edit")).body
    assert "recompiled" in (await room.ask("!recompile")).body

    source = page.with_name("calc.team.yaml")
    source.write_text(source.read_text() + "turns: 3\n")
    await room.expect(saying="revision 4: edited calc.team.yaml on disk")
    assert cli("blueprint", "check", source).stdout == page.read_text()
    assert "restored revision 2" in (await room.ask("!blueprint restore 2")).body
    assert page.read_text() == edited
    assert (await room.ask("!history")).body.count("•") == 5

    looping = (
        "members: [lead: {review: yes}, locator: {turns: 2}]\n"
        "routes: {locator: [{when: {verdict: proven}, to: end}, to: locator]}"
    )
    await room.answer_to(await upload(room, "loop.yaml", looping.encode(), "!edit"))
    await room.ask("!recompile")
    await room.ask("!cancel calc-1")
    await room.send("!fix")
    await room.person.react(await room.expect("approval", "lead waits for your review"), "👍")
    await room.expect("blocked", "came back to the locator 2 times")
    await room.answer_to(await upload(room, "end.yaml", b"members: [lead]", "!edit"))
    await room.send("!retry calc-2")
    await room.expect("summary", "with no merge")
    assert "cancelled" in (await room.ask("!status calc-2")).body.lower()
