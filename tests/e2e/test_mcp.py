import re

from tests.support.mcp import connected, status_for
from tests.support.patchroom import CALC, calc_repo, unit_test
from tests.support.repos import git

OUTSIDE_FIXER = (
    "members: [lead, locator, {fixer: {outside: true}}, verifier, delivery, approval, merge, archivist]"
)


def token_in(message):
    return re.search(r"Bearer (\w+)", message.body)[1]


async def test_the_sdks_client_takes_a_card_from_dispatch_to_a_persons_approval(office, tmp_path):
    repo, url = calc_repo(tmp_path / "calc"), f"http://{office.bots.settings['web']['listen']}/mcp"
    (tmp_path / "outside.team.yaml").write_text(OUTSIDE_FIXER)
    room = await office.team("calc", repo, f'template="{tmp_path}/outside.team.yaml"')
    before = git(repo, "rev-parse", "main")
    assert "direct chat" in (await room.ask("!token laptop")).body
    personal = token_in(await office.dm.expect(saying=url))

    async with connected(url, personal) as assistant:
        assert "calc-1" in await assistant(
            "dispatch", team="calc", title="half(3) gives 1\naccept: It is 1.5"
        )
        [turn] = (await assistant("turns", wait=50))["turns"]
        assert (turn["card"], turn["member"]) == ("calc-1", "fixer")
    await room.expect("handoff", "!take calc-1")
    of_run = token_in(await office.dm.ask("!take calc-1"))

    async with connected(url, of_run) as fixer:
        await fixer("open_step")
        issue = await fixer("read_issue")
        assert (issue["accept"], issue["base"]["commit"]) == (["It is 1.5"], before)
        test = {"test_half.py": unit_test("half", "half(3), 1.5")}
        await fixer("hand_in", message="Test half", files=test)
        await fixer("append_claim", text="Every test passes.")
        await fixer("request_approval", summary="It is proven.")
        checks = await fixer.outcome()
        assert (checks["turn"], checks["verdict"]["verdict"], checks["approvals"]) == ("you", "failed", [])

        await fixer("open_step")
        clone = tmp_path / "clone"
        git(tmp_path, "clone", issue["repository"], clone)
        (clone / "calc.py").write_text(CALC.replace("//", "/"))
        await fixer("hand_in", message="Keep the fraction in half", diff=git(clone, "diff"), files=test)
        await office.bots.kill()
        await office.bots.start()
        await fixer("request_approval", summary="half() floored the quotient.")
        checks = await fixer.outcome()
        assert (checks["turn"], checks["verdict"]["verdict"]) == ("people", "proven")

        first = await room.expect("approval", "calc-1 is proven")
        assert "half() floored the quotient." in first.body
        await office.owner.reply(first, "revise Say so in the message")
        await room.expect("handoff", "!take calc-1", nth=2)
        assert "Say so in the message" in str(await fixer("read_issue"))
        await fixer("open_step")
        await fixer("hand_in", message="Stop flooring in half", diff=git(clone, "diff"), files=test)
        await fixer("request_approval", summary="The message is new.")
        checks = await fixer.outcome()

    request = await room.expect("approval", "The message is new.")
    async with connected(url, personal) as assistant:
        assert "Only a person" in await assistant.refused("approve", card="calc-1")
        assert "+    return n / 2" in await assistant("patch", card="calc-1")
    assert git(repo, "rev-parse", "main") == before

    await office.owner.react(request, "👍")
    bundle = await room.bundle("calc-1")
    assert git(repo, "log", "-1", "--format=%H %s") == f"{checks['change']['commit']} Stop flooring in half"
    assert {r["kind"] for r in bundle["evidence"] if r["actor"] == "outside fixer"} == {"claim"}
    assert (await status_for(url, of_run), await status_for(url, personal)) == (401, 200)
    await office.dm.ask("!tokens revoke laptop")
    assert await status_for(url, personal) == 401
    stored = b"".join(path.read_bytes() for path in office.bots.home.glob("patchroom.*"))
    assert personal.encode() not in stored
    assert of_run.encode() not in stored
