from types import SimpleNamespace

from agents.coders.acp.run_tools import RunTools
from agents.coders.acp.session import Session
from agents.engine import transitions
from agents.jobs.channel import Remark
from agents.outside.desk import answer_coder
from agents.workspace.ports import Ports
from config.model import ModelLimits
from storage import evidence, runs, steps
from tests.support.mcp import connected, served, status_for
from tests.support.record import add_run, add_team


def fixers_step(tx):
    transitions.dispatched(tx, add_run(tx, add_team(tx)), "$event")
    transitions.begin(tx, runs.get(tx, 1), "fixer")
    return steps.open_in(tx, 1)


async def test_a_coder_needs_its_key_and_can_write_only_claims_in_its_own_step(tmp_path):
    async with served(tmp_path) as server, Ports(sandboxed=False) as ports:
        db, closed = server.crew.db, []
        step = await db.write(fixers_step)
        channel = SimpleNamespace(ask=lambda _, question: answer_coder(server.crew, step, question))
        tools = RunTools(channel, closed.append)
        entry, before = tools.entry(ports.open(tools.serve)), await db.read(runs.get, 1)
        assert await status_for(entry["url"], "another-key") == 401
        async with connected(entry["url"], entry["headers"][0]["value"].split()[1]) as coder:
            assert (await coder("read_issue"))["title"] == "Sizes are wrong"
            assert "has no tool hand_in" in await coder.refused("hand_in", message="Mine")
            assert "are not yours" in await coder.refused("close_step", outcome="proven", summary="So.")
            await coder("close_step", summary="Rounded first.")
            assert closed == ["Rounded first."]
            assert (await db.read(evidence.newest, "run:1")).kind == "claim"
            assert await db.read(runs.get, 1) == before
            await db.write(transitions.divert, before, "fixer")
            assert "Your step has ended" in await coder.refused("append_claim", text="Late.")


async def test_a_closed_step_ends_the_attempt_unless_a_person_has_spoken_since(channel):
    session = Session("/tree", ModelLimits(), channel, relayed=True, remembers=True)
    session.close_step("Done.")
    assert not await session.admit()
    assert (session.halted.is_set(), session.stopped) == (True, "")

    session = Session("/tree", ModelLimits(), channel, relayed=True, remembers=True)
    session.close_step("Done.")
    channel.waiting.append(Remark(person="ada", text="Add NEWS too."))
    assert await session.admit()
    assert not session.summary
