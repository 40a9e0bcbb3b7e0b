"""A personal token."""

import asyncio
import json

import pytest

from agents.approval import requests
from agents.messages.portfolio import TeardownQuestion
from agents.messages.post import in_room
from agents.outside.protocol import LARGEST_REQUEST
from agents.teams import people, sign_in
from bot.commands.declaration import DECLARED
from bot.web.mcp.app import MOST_AT_ONCE
from config.accounts import Account
from storage import approvals, cards, credentials, errands, teams
from storage.approvals import Action
from storage.credentials import CredentialKind
from storage.grants import Grant, Rank
from storage.teams import TeamState
from tests.support.mcp import connected, served, status_for
from tests.support.record import OWNER, add_run, add_team

BOB = "@bob:example.org"


@pytest.fixture
async def server(tmp_path):
    def fill(tx):
        for name in ("api", "web"):
            add_run(tx, add_team(tx, name, f"/srv/{name}"))
        people.give(tx, Grant(person=BOB, team=1, rank=Rank.MEMBER), OWNER)

    async with served(tmp_path) as opened:
        await opened.crew.db.write(fill)
        yield opened


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_the_declared_commands_are_tools_in_both_eras_of_the_protocol(server, mode):
    async with connected(server.url, await server.token(OWNER), mode) as ada:
        tools = await ada.tools()
        assert {name for name, command in DECLARED.items() if command.tool} == {*tools} - {
            "turns",
            "take_turn",
        }
        assert tools["board"].annotations.read_only_hint
        assert not tools["dispatch"].annotations.read_only_hint
        assert "api-2" in await ada("dispatch", team="api", title="Round half up\naccept: 0.5 gives 1")
        assert "Round half up" in await ada("board", team="API")
        assert '"integrity"' in await ada("proof", card="api-2")
        assert "Did you mean board?" in await ada.refused("bord")
        assert "team" in await ada.refused("board")
    card = await server.crew.db.read(cards.get, "api-2")
    assert (card.requester, card.details.accept) == (OWNER, ("0.5 gives 1",))


async def test_a_token_has_the_rights_that_its_person_has_at_each_call(server):
    db, token = server.crew.db, await server.token(BOB)
    async with connected(server.url, token) as bob:
        assert {"fix", "turns"} <= (await bob.tools()).keys() - {"spinup"} == (await bob.tools()).keys()
        assert "web" not in await bob("rollup")
        assert "There is no card web-1" in await bob.refused("status", card="web-1")
        assert "There is no card web-1" in await bob.refused("take_turn", card="web-1")
        assert "Only an owner" in await bob.refused("teardown", team="api")
        await db.write(people.give, Grant(person=BOB, team=1, rank=Rank.GUEST), OWNER)
        assert "You need to be a member" in await bob.refused("cancel", card="api-1")
        assert "You need to be a member" in await bob.refused("take_turn", card="api-1")
    await db.write(people.revoke, BOB, None, OWNER)
    assert await status_for(server.url, token) == 401


async def test_an_owners_assistant_decides_nothing_and_changes_no_rule(server):
    def ask(tx):
        request = TeardownQuestion(team="api", cards=("api-1",), waiters=())
        to, team = in_room(1, Account.ADMIN), teams.get(tx, 1)
        requests.ask(tx, team, None, to, request, action=Action.TEARDOWN, requester=OWNER, target="api")

    def state(tx):
        rows = [tx.execute(f"SELECT * FROM {name}").fetchall() for name in ("votes", "grants", "credentials")]
        return rows, teams.get(tx, 1), teams.get(tx, 2), teams.names(tx), approvals.pending(tx, 1)

    db = server.crew.db
    await db.write(ask)
    async with server.assistant(OWNER) as ada:
        before = await db.read(state)
        forbidden = {"approve", "reject", "revise", "allow", "guest", "revoke", "edit", "restore"}
        forbidden |= {"console", "token", "tokens", "take"}
        assert not forbidden & (await ada.tools()).keys()
        for name in forbidden:
            assert "Only a person can use" in await ada.refused(name, team="api")
        assert "Only a person" in await ada.refused("blueprint", team="api", action="restore 1")
        assert "not done yet" in await ada("set", team="api", key="expiry", value="300d")
        for _ in range(2):
            assert "not done yet" in await ada("teardown", team="web")
        await ada.client.call_tool("spinup", {"name": "lax", "repo": "/srv/api", "template": "default"})
        assert "no tool request_approval" in await ada.refused("request_approval", summary="Merge it.")
    assert await db.read(state) == before
    assert before[2].state is TeamState.OPEN


async def test_the_door_refuses_what_is_not_a_standing_token_from_a_program(server):
    def cookie(tx):
        return sign_in.new_secret(tx, sign_in.issue(tx, CredentialKind.COOKIE, 60, person=OWNER))

    url, token = server.url, await server.token(OWNER)
    assert await status_for(url, token) == 200
    for wrong in (
        "none",
        token[:-1],
        await server.token(OWNER, seconds=0),
        await server.crew.db.write(cookie),
    ):
        assert await status_for(url, wrong) == 401
    assert await status_for(url, token, origin="https://other.example") == 403
    assert await status_for(url, token, host="other.example") == 421
    assert await status_for(url, token, b" " * (LARGEST_REQUEST + 1)) == 413
    for broken in (b"{", b"[" * 100_000, b"\xff"):
        assert await status_for(url, token, broken) == 400


async def test_a_request_that_began_before_its_token_ended_does_nothing_after(server):
    def end_tokens(tx):
        credentials.remove(tx, *credentials.of_person(tx, OWNER))

    async def slowly():
        yield b" "
        assert await status_for(server.url, token) == 200
        await server.crew.db.write(end_tokens)
        fix = {"name": "fix", "arguments": {"team": "api", "text": "Too late"}}
        yield json.dumps({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": fix}).encode()

    token = await server.token(OWNER)
    await status_for(server.url, token, slowly())
    assert await server.crew.db.read(cards.find, "api-2") is None

    async with server.assistant(OWNER) as ada:
        with server.crew.db.watch("errands") as watch:
            waiting = asyncio.create_task(ada.refused("recall", team="api", text="sizes"))
            await watch.changed()
        await server.crew.db.write(end_tokens)
        await server.crew.db.write(errands.drop, 1)
        assert "has ended" in await waiting


async def test_one_token_cannot_hold_every_connection(server):
    token = await server.token(OWNER)
    async with connected(server.url, token) as ada:
        waits = [ada("turns", wait=2) for _ in range(MOST_AT_ONCE + 1)]
        ended = await asyncio.gather(*waits, return_exceptions=True)
    [refused] = [one for one in ended if one != {"turns": []}]
    assert f"at most {MOST_AT_ONCE} calls" in str(refused)
    assert await status_for(server.url, token) == 200
