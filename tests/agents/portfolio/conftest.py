import pytest

from tests.support.desk import open_desk
from tests.support.record import add_team


@pytest.fixture
def desk(tmp_path, caplog):
    with open_desk(tmp_path) as desk:
        desk.api, desk.docs = add_team(desk.tx), add_team(desk.tx, "docs")
        yield desk
    assert not [record for record in caplog.get_records("call") if record.levelname == "ERROR"]
