import asyncio
from contextlib import closing

import pytest

from agents.messages.post import post
from agents.messages.runs import Started
from agents.messages.teams import Found
from agents.record.signing import Signer
from agents.teams import people
from agents.teams.lookups import LookUpCode
from bot.commands.declaration import Installation
from bot.commands.tools import perform, tools
from config.home import Home
from config.problem import Problem
from config.redaction import Redactor
from config.settings import Settings
from storage import errands, outbox, rooms
from storage.database import Database
from storage.grants import Grant, Rank
from tests.support.record import OWNER, add_run, add_team

BOB = "@bob:example.org"


@pytest.fixture
async def db(tmp_path):
    with closing(Database(Home(tmp_path).database, Redactor(()))) as db:
        api, _ = await db.write(add_team), await db.write(add_team, "docs")
        await db.write(add_run, api)
        await db.write(people.give, Grant(person=BOB, team=api.id, rank=Rank.MEMBER), OWNER)
        yield db


@pytest.fixture
def run(db, tmp_path):
    installation = Installation(Home(tmp_path), Settings(), Signer(Home(tmp_path).signing_key), {})

    def run(person, name, wait=60, **given):
        return perform(db, installation, person, name, given, wait=wait)

    return run


async def in_dm(db, person):
    return [letter.type for letter in await db.read(outbox.waiting_for, rooms.of_person(person))]


def answer_errand(tx):
    (id,) = errands.due_times(tx)
    errand = LookUpCode.model_validate(errands.find(tx, id).payload)
    errands.remove(tx, id)
    post(tx, errand.reply_to, Found(hits=()))


def test_nothing_that_decides_grants_or_signs_in_is_a_tool():
    kept = {"approve", "reject", "revise", "allow", "guest", "revoke", "token", "console", "edit", "restore"}
    kept |= {"tokens", "take", "recompile"}
    assert not kept & {tool.name for tool in tools()}


def test_a_tools_schema_comes_from_the_declaration():
    spinup = next(tool for tool in tools() if tool.name == "spinup")
    assert spinup.parameters["required"] == ["name", "repo"]
    assert spinup.parameters["properties"]["keep"] == {"type": "boolean"}
    assert "spinup" not in {tool.name for tool in tools(Rank.MAINTAINER)}


async def test_replies_go_to_the_caller_and_not_to_chat(db, run):
    outcome = await run(BOB, "fix", team="API", text="docs are wrong")
    assert [(type(m), m.title) for m in outcome.messages] == [(Started, "docs are wrong")]
    assert outcome.finished and "api-2" in outcome.text.plain
    assert await in_dm(db, BOB) == []


@pytest.mark.parametrize(
    ("person", "name", "given", "refusal"),
    [
        (OWNER, "approve", {"card": "api-1"}, "Only a person"),
        (BOB, "teardown", {"team": "api"}, "Only an owner"),
        (BOB, "fix", {"team": "docs"}, "There is no team docs"),
        ("@eve:example.org", "status", {"card": "api-1"}, "You need to be"),
        (OWNER, "status", {}, "card is missing"),
        (OWNER, "status", {"card": " "}, "card is missing"),
        (OWNER, "status", {"card": ["api-1"]}, "must be text"),
        (OWNER, "status", {"cart": "api-1"}, "Did you mean card"),
    ],
)
async def test_a_tool_call_is_refused_as_the_typed_command_would_be(run, person, name, given, refusal):
    with pytest.raises(Problem, match=refusal):
        await run(person, name, **given)


async def test_an_errands_reply_is_waited_for(db, run):
    with db.watch("errands") as watch:
        asked = asyncio.create_task(run(BOB, "locate", team="api", text="sizes"))
        await watch.changed()
    await db.write(answer_errand)
    assert (await asked).messages == (Found(hits=()),)


async def test_a_reply_that_comes_too_late_goes_to_the_persons_dm(db, run):
    assert not (await run(BOB, "locate", wait=0, team="api", text="sizes")).finished
    await db.write(answer_errand)
    assert sorted(await in_dm(db, BOB)) == ["Found", "OpenDirectRoom"]


async def test_a_request_for_approval_reaches_the_person_in_chat_too(db, run):
    outcome = await run(OWNER, "teardown", team="api")
    assert [type(message).__name__ for message in outcome.messages] == ["TeardownQuestion"]
    assert sorted(await in_dm(db, OWNER)) == ["OpenDirectRoom", "Seed", "Seed", "TeardownQuestion"]
