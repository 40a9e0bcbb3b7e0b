import pytest

from tests.support.temporal import Worker


@pytest.fixture(scope="session")
def fleet(temporal, tmp_path_factory):
    """The `jobs` settings of a worker that tests share, and that worker."""
    jobs = temporal.jobs()
    with Worker(tmp_path_factory.mktemp("fleet") / "worker", jobs, "--jobs", "3") as worker:
        yield jobs, worker.ready()


@pytest.fixture
def cues(tmp_path):
    (tmp_path / "cues").mkdir()
    return tmp_path / "cues"
