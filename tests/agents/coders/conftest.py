import os
from dataclasses import dataclass

import pytest

from agents.coders.builtin import code
from agents.coders.tasks import Assignment, Request
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.build import NO_SETUP, Build
from tests.support.channel import RecordedChannel
from tests.support.model import ScriptedModel
from tests.support.repos import make_repo

FILES = {
    "calc.py": "def add(a, b):\n    return a - b\n",
    "tests/test_calc.py": "from calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n",
    "tests/add/calc.sql": "select 1;\n",
    "AGENTS.md": "Indent with four spaces.\n",
    "README.md": "A pocket calculator.\n",
    "win/dos.txt": b"one\r\ntwo\r\nthree\r\n",
    "long notes.txt": "".join(f"note {number} {'x' * 80}\n" for number in range(1, 1001)),
    "logo.png": b"\x89PNG\0\0",
}


@dataclass
class Team:
    source: object
    workspace: Workspace
    recipe: Recipe
    base: str
    request = Request(title="add() subtracts", text="add(2, 2) gives 0.", accept=("add(2, 2) is 4",))


@pytest.fixture(autouse=True)
def no_real_keys(monkeypatch):
    for name in os.environ:
        if name.endswith(("_API_KEY", "_AUTH_TOKEN", "_BASE_URL")):
            monkeypatch.delenv(name)


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def channel():
    return RecordedChannel()


@pytest.fixture
async def team(tmp_path):
    source = make_repo(tmp_path / "source", FILES)
    workspace = Workspace(tmp_path / "team")
    await workspace.repository.fetch(str(source))
    base = await workspace.repository.resolve("main")
    return Team(source, workspace, await workspace.recipe(base, Build(gate="true", setup=NO_SETUP)), base)


@pytest.fixture
def attempt(model, team, channel):
    """Runs the fixer on the replies given."""

    async def attempt(*replies, settings=None, **assigned):
        model.script("fixer", *replies)
        assignment = Assignment(
            **{"request": team.request, "base": team.base, "start": team.base, **assigned}
        )
        return await code(settings or model.settings(), assignment, team.workspace, team.recipe, channel)

    return attempt
