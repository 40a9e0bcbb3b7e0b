import pytest

from agents.forge.github.api import api_for
from tests.support.github.server import GitHub


@pytest.fixture
def github(tmp_path):
    with GitHub(tmp_path / "github") as stand_in:
        yield stand_in


@pytest.fixture
def project(github):
    return github.add("acme/api", {"app.py": "old\n"})


@pytest.fixture
async def api(github, project):
    return api_for(github.settings(), project.name)
