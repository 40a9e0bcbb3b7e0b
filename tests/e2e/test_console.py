import json
import re
import threading

from playwright.async_api import expect

from bot.demo.ports import free_port
from tests.support.model import edit, finish
from tests.support.patchroom import PATIENCE, calc_repo, good_fix, open_office
from tests.support.repos import git
from tests.support.web import chromium, client

expect.set_options(timeout=1000 * PATIENCE)


async def test_a_maintainer_follows_a_run_on_a_phone_sends_it_back_and_approves_it(synapse, tmp_path):
    looked = threading.Event()
    listen = f"127.0.0.1:{free_port()}"
    async with (
        open_office(
            synapse, tmp_path / "home", model=True, matrix={"encrypt_rooms": True}, web={"listen": listen}
        ) as office,
        chromium() as browser,
    ):
        repo = calc_repo(tmp_path / "calc")
        room = await office.team("calc", repo)
        bob = await office.colleague(room, "bob", "maintainer")
        revised = [edit("calc.py", "n / 2", "n / 2  # <b>exact</b>"), finish("Say that half is exact")]
        office.model.script("fixer", lambda _: looked.wait(PATIENCE) and good_fix(), revised)
        await room.send("!fix half loses fractions")

        assert "direct message" in (await bob.ask("!console")).body
        sent = await bob.person.wait_for(lambda seen: "/sign-in/" in seen.body, timeout=PATIENCE)
        link = re.search(r"http\S+", sent.body)[0]
        assert sent.room != room.id and not any("/sign-in/" in seen.body for seen in office.owner.seen)
        stored = b"".join(path.read_bytes() for path in office.bots.home.glob("patchroom.*"))
        assert link.rsplit("/", 1)[1].encode() not in stored

        page = await browser.new_page(viewport={"width": 375, "height": 700}, color_scheme="dark")
        page.set_default_timeout(1000 * PATIENCE)
        hosts, complaints = set(), []
        page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
        page.on("pageerror", complaints.append)
        page.on("console", lambda said: "Content Security" in said.text and complaints.append(said.text))
        await page.goto(link)
        await page.get_by_role("button", name="Sign in").click()
        await page.get_by_role("link", name="half loses fractions").click()
        await expect(page.locator("#graph .here .name")).to_have_text("fixer")
        assert await page.evaluate("document.cookie") == ""

        looked.set()
        await expect(page.locator("#diff .add").first).to_contain_text("return n / 2")
        await expect(page.locator("#tests tr").last).to_have_text(re.compile(r"test_half\s+fails\s*passes"))
        await expect(page.get_by_role("button", name="Approve")).to_be_visible()
        assert await page.evaluate("document.documentElement.scrollWidth") == 375

        # Someone else sends it back. The new commit must not slip in under the button.
        await room.expect("approval")
        await room.ask("!revise calc-1 Say that it is exact")
        await page.get_by_role("link", name="Reload to read it").click()
        await expect(page.locator("#diff")).to_contain_text("# <b>exact</b>")
        await expect(page.locator("#attempts .ladders a")).to_have_text(["1", "2"])

        await office.bots.kill()
        await expect(page.locator("#offline")).to_be_visible()
        await office.bots.start()
        async with client(f"http://{listen}") as http:
            assert (await http.get("/healthz")).text == "ok"
        await page.get_by_role("button", name="Approve").click()
        await expect(page.locator("#heading .pill")).to_have_text("merged")
        await room.expect(saying=f"{bob.person.user_id} approved it in the console")
        assert "exact" in git(repo, "show", "HEAD:calc.py")
        async with page.expect_download() as download:
            await page.get_by_role("link", name="Download the bundle").click()
        bundle = json.loads((await (await download.value).path()).read_text())
        assert [vote["event"] for vote in bundle["approvals"][-1]["votes"]] == ["console"]
        assert (hosts, complaints) == ({listen}, [])

        # A direct message that someone else was let into is a shared room.
        await office.owner.client.room_invite(office.dm.id, bob.person.user_id)
        assert "Others can read this room" in (await office.dm.ask("!console")).body
        await room.ask(f"!revoke {bob.person.user_id}")
        assert (await page.context.request.get(page.url)).status == 401
