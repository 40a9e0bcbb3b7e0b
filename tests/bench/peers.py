"""Other bots and coders, each in an environment of its own under .tools/peers, set up to do the least."""

import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import yaml
from uv import find_uv_bin

from bot.matrix.api import open_api
from bot.matrix.registration import register_with_secret

ENVIRONMENTS = Path(__file__).parents[2] / ".tools" / "peers"
PINS = {"maubot": "0.6.0", "mindroom": "2026.10.589", "mini-swe-agent": "2.4.6"}

PLUGIN = """
from maubot import Plugin
from maubot.handlers import command

class Ping(Plugin):
    @command.new("teams")
    async def teams(self, event):
        await event.respond("No teams.")
"""


def install():
    """MindRoom needs a Python from 3.12 to 3.14 on PATH."""
    for name, version in PINS.items():
        folder = ENVIRONMENTS / name
        python = ">=3.12,<3.15" if name == "mindroom" else sys.executable
        if not folder.exists():
            making = ["venv", "-q", "--no-project", "--no-python-downloads", "-p", python, folder]
            subprocess.run([find_uv_bin(), *making], check=True)
        adding = ["pip", "install", "-q", "--compile-bytecode", "-p", folder, f"{name}=={version}"]
        subprocess.run([find_uv_bin(), *adding], check=True)


class Peer:
    question = "!teams"

    def __init__(self, folder):
        self.folder = folder
        self.command = ()
        self.env = {"PATH": os.environ["PATH"], "HOME": str(folder), "DO_NOT_TRACK": "1"}
        folder.mkdir()

    async def start(self, wait=False):
        with (self.folder / "output").open("ab") as log:
            self.process = await asyncio.create_subprocess_exec(
                *self.command, cwd=self.folder, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )

    async def kill(self):
        self.process.kill()
        await self.process.wait()

    async def _invited(self, person, user, encrypted=False):
        await self.start()
        await asyncio.sleep(3)
        room = await person.create_room([user], encrypted=encrypted)
        await person.until(lambda: person.client.rooms[room].joined_count == 2)
        return room

    def _write(self, name, settings):
        (self.folder / name).write_text(yaml.safe_dump(settings))


class EchoBot(Peer):
    async def meet(self, synapse, person, encrypted=False):
        """Starts it, and returns the room in which it answers the person."""
        login, script = await synapse.register("echo"), Path(__file__).with_name("echo_bot.py")
        self.command = sys.executable, script, synapse.url, login.user_id, login.password, self.folder
        return await self._invited(person, login.user_id, encrypted)


class Maubot(Peer):
    async def meet(self, synapse, person):
        async with open_api(synapse.url) as api:
            session = await register_with_secret(api, "maubot", "a password", synapse.shared_secret)
        account = {"id": session.user_id, "homeserver": synapse.url, "access_token": session.access_token}
        user = {"credentials": account, "autojoin": True, "avatar_url": "disable", "ignore_first_sync": False}
        quiet = {"version": 1, "root": {"level": "WARNING"}}
        self._write("config.yaml", {"user": user, "logging": quiet, "server": {"hostname": "127.0.0.1"}})
        self._write("maubot.yaml", {"id": "ping", "version": "1", "modules": ["ping"], "main_class": "Ping"})
        (self.folder / "ping.py").write_text(PLUGIN)
        self.command = ENVIRONMENTS / "maubot/bin/python", "-m", "maubot.standalone"
        return await self._invited(person, session.user_id)


class MindRoom(Peer):
    """One agent, with no memory and no dashboard."""

    question = "!help"

    async def meet(self, synapse, person):
        agent = {"display_name": "Assistant", "role": "Helps.", "model": "default", "rooms": ["lobby"]}
        settings = {
            "agents": {"assistant": agent},
            "models": {"default": {"provider": "openai", "id": "scripted"}},
            "memory": {"backend": "none"},
            "administrators": [person.user_id],
            "room_defaults": {"invite_users": [person.user_id]},
        }
        self._write("config.yaml", settings)
        self.env |= {
            "MATRIX_HOMESERVER": synapse.url,
            "MATRIX_SERVER_NAME": synapse.server_name,
            "MATRIX_REGISTRATION_SHARED_SECRET": synapse.shared_secret,
            "OPENAI_API_KEY": "unused",
            "LOG_LEVEL": "WARNING",
        }
        program = ENVIRONMENTS / "mindroom/bin/mindroom"
        self.command = program, "run", "--no-api", "--no-service", "--config", "config.yaml"
        await self.start()
        room = await person.room_named("Lobby", timeout=180)
        await asyncio.sleep(5)
        return room


class MiniSweAgent(Peer):
    async def first_request(self, model):
        """Seconds from starting it on a task until the model hears from it."""
        self.env |= {
            "MSWEA_CONFIGURED": "true",
            "MSWEA_COST_TRACKING": "ignore_errors",
            "LITELLM_LOCAL_MODEL_COST_MAP": "True",
            "OPENAI_API_KEY": "unused",
            "OPENAI_API_BASE": model.url,
        }
        program = ENVIRONMENTS / "mini-swe-agent/bin/mini"
        self.command = program, "--yolo", "--model", "openai/scripted", "--task", "half(3) gives 1"
        earlier, began = len(model.requests), time.time()
        await self.start()
        async with asyncio.timeout(120):
            while len(model.requests) == earlier:
                await asyncio.sleep(0.01)
        await self.kill()
        return model.requests[earlier].at - began
