"""Tries an installed ACP agent against the scripted model, in the sandbox:
`python -m tests.bench.acp_agent COMMAND PROVIDER:MODEL`.

The agent must fix a bug, hear a remark without forgetting its task, and then be cancelled within a second.
"""

import asyncio
import os
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from agents.coders.attempt import attempt
from agents.coders.tasks import Assignment, Request
from agents.jobs.channel import Remark
from config.build import NO_SETUP
from config.coders import Coder, CoderSettings
from tests.support.channel import RecordedChannel
from tests.support.model import ScriptedModel, call
from tests.support.workspaces import Team

CANCEL_TARGET = 1
TAIL = ["tail", "-f", "calc.py"]
REQUEST = Request(title="add() subtracts", text="add(2, 2) gives 0.")
SHELL_TOOLS = {"bash": "command", "Bash": "command", "run_shell_command": "command", "exec_command": "cmd"}


def playing(channel, commands):
    """Runs each command in turn with the agent's own shell tool. A person writes during the first."""

    def reply(asked):
        if not commands or not asked.body.get("tools") or "generate a very short title" in asked.text:
            return "Subject: Make add() add\n\nIt subtracted."
        if "sed" in commands[0]:
            channel.waiting.append(Remark(person="ada", text="Add NEWS too."))
        elif "NEWS" in commands[0] and not all(said in asked.text for said in (REQUEST.text, "ada wrote")):
            return "I lack the task or the remark."
        tool = next(name for name in SHELL_TOOLS if f"'name': '{name}'" in str(asked.body["tools"]))
        return call(tool, **{SHELL_TOOLS[tool]: commands.pop(0)})

    return reply


def is_tailing():
    return any(each.info["cmdline"] == TAIL for each in psutil.process_iter(["cmdline"]))


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


async def main(command, name):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        team, channel = (
            Team(Path(folder), {"calc.py": "def add(a, b):\n    return a - b\n"}),
            RecordedChannel(),
        )
        base, recipe = await team.head(), await team.recipe(gate="true", setup=NO_SETUP)
        url = model.url.removesuffix("/v1") if name.startswith("google:") else model.url
        settings = CoderSettings(
            model=name, model_base_url=url, model_api_key="none", coders={"a": Coder(acp=command)}
        )
        arguments = (
            settings,
            "a",
            Assignment(request=REQUEST, base=base, start=base),
            team.workspace,
            recipe,
            channel,
        )

        model.always("agent", playing(channel, ["sed -i s/-/+/ calc.py", "echo Fixed. > NEWS"]))
        made = await attempt(*arguments)
        changed = [change.path for change in await team.repository.changes(base, made.commit or base)]
        print(f"Changed {changed} in {channel.usage.requests} requests: {made.summary}")

        model.always("agent", playing(channel, [" ".join(TAIL)]))
        started, asked = time.time(), len(model.requests)
        working = asyncio.create_task(attempt(*arguments))
        while not (working.done() or is_tailing()):
            await asyncio.sleep(0.1)
        processes, cancelled = psutil.Process().children(recursive=True), time.time()
        assert working.cancel(), working.result()
        await asyncio.wait([working])
        while any(map(is_alive, processes)):
            await asyncio.sleep(0.005)
        took = time.time() - cancelled
        print(f"First request after {model.requests[asked].at - started:.1f} s.")
        print(
            f"{len(processes)} processes gone {took:.2f} s after cancelling. Load {os.getloadavg()[0]:.1f}."
        )
        return changed == ["NEWS", "calc.py"] and took <= CANCEL_TARGET


if __name__ == "__main__":
    sys.exit(not asyncio.run(main(*sys.argv[1:])))
