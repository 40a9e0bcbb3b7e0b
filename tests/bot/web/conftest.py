import pytest

from tests.support.web import open_site


@pytest.fixture
async def site(tmp_path):
    async with open_site(tmp_path, model="openai:any") as opened:
        yield opened
