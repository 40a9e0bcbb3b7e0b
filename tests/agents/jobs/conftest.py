from contextlib import ExitStack

import pytest

from tests.support.collector import Collector
from tests.support.temporal import Worker


@pytest.fixture(scope="session")
def collector():
    with Collector() as listening:
        yield listening


@pytest.fixture(scope="session")
def fleet(temporal, collector, tmp_path_factory):
    """The `jobs` settings of a worker that tests share, and that worker."""
    jobs = temporal.jobs()
    with ExitStack() as stack:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", f"{collector.url}/v1/traces")
            worker = stack.enter_context(
                Worker(tmp_path_factory.mktemp("fleet") / "worker", jobs, "--jobs", "3")
            )
        yield jobs, worker.ready()


@pytest.fixture
def cues(tmp_path):
    (tmp_path / "cues").mkdir()
    return tmp_path / "cues"
