import json
import socket
import subprocess
import sys

import pytest

from agents.forge.github.webhook import LARGEST_DELIVERY
from agents.teams import sign_in
from config.problem import Problem
from tests.support.desk import Desk
from tests.support.github.server import signed
from tests.support.record import add_team
from tests.support.web import client, open_site

PUSH = json.dumps({"ref": "refs/heads/main", "repository": {"full_name": "acme/api"}}).encode()
GITHUB = {"webhook_secret": "secret"}


async def post(site, body, headers):
    """Through a tunnel, whose name is not the console's."""
    async with client(site.url) as http:
        answer = await http.post(
            "/github/webhook", content=body, headers=headers | {"host": "tunnel.example"}
        )
        return answer.status_code


async def test_only_a_signed_and_known_delivery_is_stored(tmp_path, monkeypatch):
    stored = []

    async def store(db, id, delivery):
        if id == "unlucky":
            raise OSError("disk full")
        stored.append((id, delivery.repository))

    monkeypatch.setattr("bot.web.server.receive", store)
    async with open_site(tmp_path, github=GITHUB) as site:
        assert await post(site, PUSH, {}) == 401
        assert await post(site, PUSH, signed("wrong", "push", PUSH)) == 401
        assert await post(site, PUSH, signed("secret", "invented", PUSH)) == 200
        assert await post(site, b"{", signed("secret", "push", b"{")) == 400
        assert await post(site, b" " * (LARGEST_DELIVERY + 1), {}) == 413
        assert await post(site, PUSH, signed("secret", "push", PUSH, "unlucky")) == 500
        large = PUSH + b" " * 2**21
        assert await post(site, large, signed("secret", "push", large, "one")) == 202
    assert stored == [("one", "acme/api")]


async def test_without_a_secret_every_delivery_is_refused(site):
    assert await post(site, PUSH, signed("", "push", PUSH)) == 403


async def test_a_taken_port_stops_only_bots_that_need_it_and_no_link_leads_there(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other:
        web = {"listen": f"127.0.0.1:{other.getsockname()[1]}"}
        async with open_site(tmp_path, web) as site:
            await site.db.write(add_team)
            refusal = await site.db.write(lambda tx: Desk(tx, site.installation.home).say("!console"))
            assert "already in use. Set web.listen" in refusal
        with pytest.raises(Problem, match="already in use"):
            async with open_site(tmp_path, web, github=GITHUB):
                pass
    async with open_site(tmp_path, web) as site:
        await site.db.read(sign_in.require_web)


def test_the_bots_start_without_the_web_stack_and_health_needs_no_console():
    script = """
import sys
import bot.running
print(*(name for name in ("uvicorn", "starlette", "authlib", "mcp") if name in sys.modules))
import bot.web.server
print(*(name for name in ("bot.web.console", "authlib", "mcp") if name in sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == []
