import asyncio
import re
import subprocess
from pathlib import Path

import pytest
from pydantic import ValidationError

from agents.teams import people
from bot.commands.tools import perform
from bot.demo.ports import free_port
from config.problem import Problem
from config.web import WebSettings
from storage.grants import Grant, Rank
from tests.support.desk import Desk
from tests.support.pending_run import pending_run
from tests.support.record import OWNER, add_team
from tests.support.web import client, form_of, open_site

BOB = "@bob:example.org"
SUPPORT = Path(__file__).parents[2] / "support"
PROVIDER = SUPPORT.parents[1] / ".tools/oidc-provider/node_modules/oidc-provider"


async def test_nothing_but_health_answers_a_stranger(site):
    team = await site.db.write(add_team)
    await site.db.write(pending_run, team)
    pages = (
        "/ /teams/api /teams/api/done /cards/api-1 /runs/1 /runs/1/proof /runs/1/records /runs/1/records/1"
    )
    async with client(site.url) as http:
        assert (await http.get("/healthz")).text == "ok"
        for page in [*pages.split(), "/search", "/oidc/start", "/nowhere", "/sign-in/guess"]:
            answer = await http.get(page)
            assert (answer.status_code, "Sizes" in answer.text) == (401, False), page
            assert "default-src 'none'" in answer.headers["content-security-policy"]
        for page in ("/approvals/1", "/sign-out", "/sign-in/guess"):
            assert (await http.post(page, data={"choice": "approve"})).status_code == 401, page


async def test_a_link_outlasts_previews_works_once_and_its_cookie_outlasts_a_restart(tmp_path):
    web = {"listen": f"127.0.0.1:{free_port()}"}
    async with client(f"http://{web['listen']}") as http, client("") as other:
        async with open_site(tmp_path, web) as site:
            await site.db.write(add_team)
            link = await site.link(OWNER)
            for preview in (other.head, other.get, other.get):
                assert (await preview(link)).status_code == 200
            assert not other.cookies
            answers = await asyncio.gather(*(http.post(link) for _ in range(4)))
            (cookie,) = (a.headers["set-cookie"] for a in answers if "set-cookie" in a.headers)
            assert "HttpOnly" in cookie and "SameSite=lax" in cookie
            assert (await other.post(link)).status_code == 401
            assert (await other.post(await site.link(OWNER, seconds=-1))).status_code == 401
            # A link is no cookie, and a cookie no link.
            ((name, secret),) = http.cookies.items()
            unused = (await site.link(OWNER)).rsplit("/", 1)[1]
            assert (await other.get(site.url, headers={"cookie": f"{name}={unused}"})).status_code == 401
            assert (await other.post(f"{site.url}/sign-in/{secret}")).status_code == 401
            stored = b"".join(path.read_bytes() for path in tmp_path.glob("patchroom.db*"))
            assert secret.encode() not in stored and unused.encode() not in stored
        async with open_site(tmp_path, web):
            page = await http.get("/")
            assert OWNER in page.text
            await http.post("/sign-out", data=form_of(page, "/sign-out"))
            assert (await other.get(site.url, headers={"cookie": f"{name}={secret}"})).status_code == 401


async def test_a_revoke_ends_the_cookie_for_good(site):
    team = await site.db.write(add_team)
    grant = Grant(person=BOB, team=team.id, rank=Rank.MEMBER)
    await site.db.write(people.allow, grant, OWNER)
    async with site.signed_in(BOB) as http:
        link = await site.link(BOB)
        assert (await http.get("/teams/api")).status_code == 200
        await site.db.write(people.revoke, BOB, team.id, OWNER)
        await site.db.write(people.allow, grant, OWNER)
        assert (await http.get("/teams/api")).status_code == 401
        assert (await http.post(link)).status_code == 401


async def test_console_off_signs_out_every_browser_and_no_tool_can_ask_for_a_link(site):
    await site.db.write(add_team)
    async with site.signed_in(OWNER) as phone, site.signed_in(OWNER) as laptop:
        with pytest.raises(Problem, match="Only a person"):
            await perform(site.db, site.installation, OWNER, "console", {})
        await site.db.write(lambda tx: Desk(tx, site.installation.home).say("!console off"))
        assert [(await http.get("/")).status_code for http in (phone, laptop)] == [401, 401]


async def test_only_our_own_hosts_and_origins_are_answered(tmp_path):
    async with open_site(tmp_path, {"public_url": "https://Bots.example.org:443/"}) as site:
        await site.db.write(add_team)
        link = await site.link(OWNER)
        async with client(site.url) as http:
            for page in ("/", "/mcp", link):
                assert (await http.get(page, headers={"host": "other.example"})).status_code == 421
            assert (await http.get("/healthz", headers={"host": "other.example"})).status_code == 200
            for host in ("bots.example.org", "localhost:9000", "[::1]:9000"):
                assert (await http.get(link, headers={"host": host})).status_code == 200
            for origin in ("https://other.example", "null", "http://127.0.0.1:1", "http://["):
                assert (await http.post(link, headers={"origin": origin})).status_code == 403
            assert (await http.post(link, headers={"sec-fetch-site": "same-site"})).status_code == 403
            cookie = (await http.post(link, headers={"origin": "https://bots.example.org"})).headers[
                "set-cookie"
            ]
            assert cookie.startswith("__Host-") and "Secure" in cookie


@pytest.mark.parametrize("url", ["bots.example.org", "https://example.org/bots", "ftp://example.org"])
def test_a_public_url_is_a_scheme_and_a_host(url):
    with pytest.raises(ValidationError, match="no path"):
        WebSettings(public_url=url)


async def through_provider(site, login, page="/"):
    """Fills in the provider's forms. Returns the browser's cookies, and where it is sent back to."""
    async with client(site.url) as http:
        answer = await http.get("/oidc/start", params={"page": page})
        while not answer.headers.get("location", "").startswith(site.url):
            if answer.is_redirect:
                answer = await http.send(answer.next_request)
            else:
                prompt = re.search(r'name="prompt" value="(\w+)"', answer.text)[1]
                answer = await http.post(answer.url, data={"prompt": prompt, "login": login, "password": "x"})
        return http.cookies, answer.headers["location"]


async def test_a_real_openid_provider_signs_in_only_verified_people_who_have_rights(tmp_path):
    assert PROVIDER.exists(), "Run tests/support/install-tools."
    port, listen = free_port(), f"127.0.0.1:{free_port()}"
    known = {"Ada@example.org": OWNER, "unverified@example.org": OWNER, "bob@example.org": BOB}
    oidc = {"issuer": f"http://127.0.0.1:{port}", "client_id": "patchroom", "client_secret": "client-secret"}
    async with open_site(tmp_path, {"listen": listen, "oidc": oidc | {"people": known}}) as site:
        await site.db.write(add_team)
        async with client(site.url) as http:
            assert "/oidc/start?page=%2Fteams%2Fapi" in (await http.get("/teams/api")).text
            down = await http.get("/oidc/start")
            assert (down.status_code, "Check web.oidc" in down.text) == (502, True)
            command = [
                "node",
                SUPPORT / "oidc_provider.mjs",
                PROVIDER,
                str(port),
                f"{site.url}/oidc/callback",
            ]
            node = await asyncio.create_subprocess_exec(*command, stdout=subprocess.PIPE)
            try:
                while (line := await node.stdout.readline()) != b"ready\n":
                    assert line
                for login, why in (
                    ("unverified", "not verified"),
                    ("eve", "no Matrix id"),
                    ("bob", "no rights"),
                ):
                    http.cookies, back = await through_provider(site, login)
                    refused = await http.get(back)
                    assert (refused.status_code, why in refused.text) == (403, True)
                for asked, reached in (("/teams/api", "/teams/api"), ("//other.example/", "/")):
                    cookies, back = await through_provider(site, "ada", asked)
                    assert "another browser" in (await http.get(back)).text
                    http.cookies = cookies
                    assert (await http.get(back)).headers["location"] == reached
                    assert OWNER in (await http.get(reached)).text
            finally:
                node.kill()
                await node.wait()
