import pytest

from tests.support.workspaces import Team


@pytest.fixture
def team(tmp_path):
    return Team(tmp_path, {"a.txt": "one\ntwo\nthree\nfour\nfive\n", ".gitignore": "*.log\n"})


@pytest.fixture(params=[True, False], ids=["sandboxed", "unsandboxed"])
def sandboxed(request):
    return request.param
