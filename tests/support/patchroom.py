"""Patchroom as its users run it: `patchroom up` in a process of its own, and people in their own clients."""

import asyncio
import json
import os
import signal
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

import pytest
import yaml

from bot.demo.ports import free_port
from bot.matrix.person import Person
from tests.support.model import ScriptedModel, edit, finish, write
from tests.support.repos import commit, make_repo

PATCHROOM = str(Path(sys.executable).with_name("patchroom"))
PATIENCE = int(os.environ.get("TEST_PATIENCE", 120))

CALC = "def add(a, b):\n    return a + b\n\n\ndef half(n):\n    return n // 2\n"


def unit_test(name, check):
    return (
        "import unittest\n\nfrom calc import *\n\n\n"
        f"class Test(unittest.TestCase):\n    def test_{name}(self):\n        self.assertEqual({check})\n"
    )


def calc_repo(path):
    """Green, needs no set-up, and has a bug that no test covers: half(3) is 1."""
    tests = {"test_add.py": unit_test("add", "add(2, 3), 5")}
    return make_repo(path, {"calc.py": CALC, ".gitignore": "__pycache__/\n.env\n", **tests})


def broken_repo(path):
    """Red since its second commit, which a revert mends."""
    repo = calc_repo(path)
    commit(repo, {"calc.py": CALC.replace("a + b", "a - b")}, "Speed up add")
    commit(repo, {"README.md": "# calc\n"}, "Add a README")
    return repo


def good_fix():
    """One whole attempt of the scripted coder on `calc_repo`."""
    test = write("test_half.py", unit_test("half", "half(3), 1.5"))
    return [edit("calc.py", "n // 2", "n / 2"), test, finish("Keep the fraction in half")]


def cli(*arguments, **options):
    command = [PATCHROOM, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, **options)


class Bots:
    """`patchroom up`."""

    def __init__(self, home, settings, env=None, program=(PATCHROOM,)):
        self.home = home
        self.program = program
        self.env = env or {}
        self.process = None
        self.printed = []
        home.mkdir(parents=True, exist_ok=True)
        self.configure(settings)

    def configure(self, settings):
        self.settings = {"web": {"listen": f"127.0.0.1:{free_port()}"}} | settings
        (self.home / "patchroom.yaml").write_text(yaml.safe_dump(self.settings))

    def user(self, role):
        return f"@{self.settings.get('matrix', {}).get('prefix', 'patchroom-')}{role}:localhost"

    async def start(self, wait=True):
        env = {k: v for k, v in os.environ.items() if not k.startswith("PATCHROOM_")} | self.env
        self.process = await asyncio.create_subprocess_exec(
            *self.program,
            "up",
            "--home",
            self.home,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            env=env,
        )
        self.printed = []
        while wait and not (self.printed and self.printed[-1].startswith("ready")):
            line = await asyncio.wait_for(self.process.stdout.readline(), PATIENCE)
            assert line, f"patchroom up ended: {self.printed}"
            self.printed.append(line.decode().rstrip())

    async def stop(self, how=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(how)
            await asyncio.wait_for(self.process.wait(), PATIENCE)

    async def kill(self):
        await self.stop(signal.SIGKILL)

    @property
    def log(self):
        path = self.home / "patchroom.log"
        return path.read_text() if path.exists() else ""


@dataclass
class Room:
    """One person's view of one room."""

    person: Person
    id: str

    @property
    def messages(self):
        """What the bots said, without edits and reactions."""
        return [s for s in self.person.seen if s.room == self.id and s.meta and not s.replaces]

    async def send(self, text, thread=None):
        return await self.person.send(self.id, text, thread=thread)

    async def ask(self, text, thread=None):
        """Sends a command, and returns the first answer to it."""
        return await self.answer_to(await self.send(text, thread))

    async def answer_to(self, event, file=False):
        def answers(seen):
            relation = seen.content.get("m.relates_to", {})
            replies = relation.get("m.in_reply_to") == {"event_id": event} and not relation.get(
                "is_falling_back"
            )
            return replies and (seen.content.get("msgtype") == "m.file") == file

        return await self._first(answers, f"an answer to {event}")

    async def file(self, text, thread=None):
        """Sends a command, and returns the file attached to its answer."""
        return await self.person.download(await self.answer_to(await self.send(text, thread), file=True))

    async def expect(self, kind=None, saying="", card=None, nth=0):
        """The first message (or a later one) of that kind that holds the words."""

        def fits(seen):
            return (
                kind in (None, seen.meta["kind"])
                and saying in seen.body
                and card in (None, seen.meta["card"])
            )

        return await self._first(fits, f"{kind or 'a message'} saying {saying!r}", nth)

    async def bundle(self, card):
        attached = await self.expect("summary", f"proof-{card}.json", card, nth=1)
        return json.loads(await self.person.download(attached))

    async def _first(self, fits, what, nth=0):
        try:
            found = await self.person.until(lambda: list(filter(fits, self.messages))[nth:], PATIENCE)
        except TimeoutError:
            said = "\n".join(f"  [{s.meta['kind']}] {s.sender}: {s.body[:600]}" for s in self.messages[-12:])
            raise AssertionError(f"Waited in vain for {what}. The room ends:\n{said}") from None
        return found[0]


@dataclass
class Office:
    """Running bots, their owner, and the owner's DM with the manager."""

    bots: Bots
    owner: Person
    dm: Room
    model: ScriptedModel | None
    synapse: object
    _stack: AsyncExitStack

    async def team(self, name, repo, options="", surveyed=True):
        answer = await self.dm.ask(f'!spinup {name} "{repo}" {options}')
        assert "is up" in answer.body, answer.body
        room = Room(self.owner, answer.body.rsplit("/", 1)[1])
        if surveyed:
            await room.expect(saying="The gate ")
        return room

    async def person(self, name):
        return await self._stack.enter_async_context(self.synapse.person(name))

    async def colleague(self, room, name, role):
        """A new person with that right, and their view of the room."""
        person = await self.person(name)
        await room.ask(f"!guest {person.user_id}" if role == "guest" else f"!allow {person.user_id} {role}")
        await person.until(lambda: room.id in person.client.rooms, PATIENCE)
        return Room(person, room.id)


@asynccontextmanager
async def open_office(synapse, home, *, model=False, matrix=None, env=None, program=(PATCHROOM,), **settings):
    """Rooms are plain unless `matrix` says otherwise, which keeps most tests quick."""
    async with AsyncExitStack() as stack:
        owner = await stack.enter_async_context(synapse.person("ada"))
        settings |= {
            "owners": [owner.user_id],
            "matrix": synapse.matrix(**{"encrypt_rooms": False} | (matrix or {})),
        }
        scripted = stack.enter_context(ScriptedModel() if model is True else model) if model else None
        if scripted:
            settings = {"model": "openai:scripted", "model_base_url": scripted.url} | settings
        bots = Bots(home, settings, env, program)
        stack.push_async_callback(bots.stop)
        await bots.start()
        greeting = await owner.wait_for(lambda seen: "!spinup" in seen.body, timeout=PATIENCE)
        yield Office(bots, owner, Room(owner, greeting.room), scripted, synapse, stack)
        assert " fault " not in bots.log, bots.log


@pytest.fixture
async def office(synapse, tmp_path):
    async with open_office(synapse, tmp_path / "home") as opened:
        yield opened


@pytest.fixture
async def office_with_model(synapse, tmp_path):
    async with open_office(synapse, tmp_path / "home", model=True) as opened:
        yield opened
