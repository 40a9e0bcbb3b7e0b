"""The test holds the agent's end of the protocol, for what opencode can't be made to send."""

import asyncio
import socket
from contextlib import asynccontextmanager

import pytest
from acp import RequestError
from acp.connection import Connection

from agents.coders.acp.session import Session
from agents.jobs.channel import Remark
from config.model import ModelLimits


@asynccontextmanager
async def far_end(channel, **limits):
    """Yields the session, the connection, and a queue of each prompt's text with the future of its result."""
    session = Session("/tree", ModelLimits(**limits), channel, relayed=False, remembers=False)
    (ours, theirs), prompts, turns = socket.socketpair(), asyncio.Queue(), []

    async def handle(method, parameters, _):
        if method == "session/prompt":
            turns.append(asyncio.Future())
            prompts.put_nowait(parameters["prompt"][0]["text"])
            return await turns[-1]
        if method == "session/cancel":
            turns[-1].set_exception(RequestError.internal_error())
        return {"sessionId": "one"}

    reader, writer = await asyncio.open_unix_connection(sock=theirs)
    talking = asyncio.create_task(session.converse(ours, "The task.", {}))
    async with Connection(handle, writer, reader) as connection:
        yield session, connection, prompts
        talking.cancel()
        await asyncio.wait([talking])
    writer.close()


def tool_call(command):
    update = {"sessionUpdate": "tool_call", "toolCallId": "1", "status": "completed", "kind": "execute"}
    return {"update": {**update, "rawInput": {"command": command}}}


async def test_unknown_events_are_ignored_and_the_host_offers_no_files(channel, caplog):
    async with far_end(channel) as (_, connection, prompts):
        await prompts.get()
        for update in (
            None,
            {"sessionUpdate": "novel"},
            {"sessionUpdate": "agent_message_chunk", "content": 1},
        ):
            await connection.send_notification("session/update", {"update": update})
        await connection.send_notification("novel/event", [])
        await connection.send_notification("session/update", tool_call("cat /tree/a.py"))
        with pytest.raises(RequestError, match="not found"):
            await connection.send_request("fs/read_text_file", {"path": __file__})
        options = [{"kind": kind, "optionId": kind} for kind in ("reject_once", "allow_always", "allow_once")]
        granted = await connection.send_request("session/request_permission", {"options": options})
    assert granted == {"outcome": {"outcome": "selected", "optionId": "allow_once"}}
    assert channel.doing == ["running cat a.py"]
    assert not caplog.records


async def test_an_agent_that_may_forget_a_turn_is_told_the_task_again_with_a_remark(channel):
    async with far_end(channel, steps=2) as (session, connection, prompts):
        assert await prompts.get() == "The task."
        channel.waiting.append(Remark(person="ada", text="Floats too."))
        await connection.send_notification("session/update", tool_call("ls"))
        again = await prompts.get()
        assert again.startswith("The task.\n\nYou were interrupted")
        assert "ada wrote:\n```\nFloats too." in again
        await connection.send_notification("session/update", tool_call("pwd"))
        await session.halted.wait()
    assert session.stopped == "steps"
