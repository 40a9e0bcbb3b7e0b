import pytest

from tests.support.listening import Listening


@pytest.fixture
def stopped(synapse, tmp_path):
    return Listening(tmp_path / "a home", synapse.settings())


@pytest.fixture
async def bots(stopped):
    async with stopped.running():
        yield stopped


@pytest.fixture
async def ada(synapse):
    async with synapse.person("ada") as person:
        yield person
