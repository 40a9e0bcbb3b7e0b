import asyncio
import logging
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, closing

import pytest

from agents.engine import transitions
from agents.traces import runs as traced_runs
from agents.traces import subjects
from agents.traces.exporting import exporting
from agents.traces.spans import span
from config.home import Home
from config.log import about, start_log
from config.problem import Problem, as_problem
from config.redaction import Redactor
from storage import runs
from storage.database import Database
from tests.support.collector import Collector, attributes
from tests.support.listening import eventually
from tests.support.record import add_run, add_team

SECRET = 'plum "and" custard'


@pytest.fixture
def collector(monkeypatch):
    with Collector() as receiving:
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", receiving.url)
        monkeypatch.setattr("agents.traces.collector.LONGEST_FAREWELL", 30)
        yield receiving


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path / "patchroom.db", Redactor())) as opened:
        yield opened


@asynccontextmanager
async def life(db):
    async with exporting(Redactor([SECRET])) as collector, asyncio.TaskGroup() as group:
        tasks = [group.create_task(loop()) for loop in await collector.follow(db, int)]
        yield
        for task in tasks:
            task.cancel()


def failed_run(tx, team):
    run = runs.latest(tx, add_run(tx, team).card)
    transitions.dispatched(tx, run, "$event")
    transitions.begin(tx, runs.get(tx, run.id), run.member)
    transitions.block(tx, runs.get(tx, run.id), Problem("No gate."))
    return run


async def test_runs_that_end_while_the_collector_refuses_are_sent_later(collector, db, monkeypatch):
    monkeypatch.setattr(traced_runs, "_PAUSE_AFTER_REFUSAL", 0.01)
    team = await db.write(add_team)
    await db.write(failed_run, team)
    collector.status = 401
    async with life(db):
        run = await db.write(failed_run, team)
        await eventually(lambda: collector.refused > 1)
    collector.status = 200
    async with life(db):
        (root,) = await eventually(lambda: collector.spans("run"))
    (step,) = collector.spans("step")
    assert (root.trace, root.parent, root.error) == (run.trace_id, "", "No gate.")
    assert (step.trace, step.parent, step.error) == (run.trace_id, root.id, "")


async def test_a_sampler_keeps_or_drops_a_run_whole(collector, db, monkeypatch):
    monkeypatch.setenv("OTEL_TRACES_SAMPLER", "parentbased_traceidratio")
    monkeypatch.setenv("OTEL_TRACES_SAMPLER_ARG", "0.5")
    kept, dropped = "0" * 31 + "1", "f" * 32
    ids = iter((dropped, kept))

    def sampled_run(tx, team):
        run = runs.annotate(tx, failed_run(tx, team).id, trace_id=next(ids))
        with about(**subjects.of_run(tx, run.id)), span("gate", {}):
            pass

    async with life(db):
        team = await db.write(add_team)
        await db.write(lambda tx: (sampled_run(tx, team), sampled_run(tx, team)))
        await eventually(lambda: collector.spans("run"))
    assert [found.trace for found in collector.spans()] == [kept] * 3


async def test_a_secret_is_taken_out_before_it_is_escaped_or_cut(collector, monkeypatch):
    monkeypatch.setenv("OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT", "20")
    async with exporting(Redactor([SECRET])):
        with pytest.raises(Problem), span("chat", {"messages": [{"text": SECRET}]}):
            raise Problem(f"Refused {SECRET}")
    (sent,) = collector.spans()
    assert sent.attributes == {"messages": '[{"text": "[redacted', "error.type": "Problem"}
    assert sent.error == "Refused [redacted]"


async def test_a_fault_is_logged_with_its_team_card_trace_and_reference(collector, db, tmp_path, monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    start_log(Home(tmp_path), Redactor([SECRET]))
    run = await db.write(lambda tx: failed_run(tx, add_team(tx)))
    async with exporting(Redactor([SECRET])):
        with about(**await db.read(subjects.of_run, run.id)):
            shown = str(as_problem(KeyError(SECRET)))
        for _ in range(3):
            logging.getLogger("opentelemetry.exporter").warning("No answer")
    (copy,) = collector.logs()
    names = attributes(copy)
    reference = names.pop("patchroom.error.reference")
    assert f"Look for {reference} " in shown
    assert (names, copy.trace_id.hex()) == (
        {"patchroom.team": "api", "patchroom.card": "api-1"},
        run.trace_id,
    )
    log = Home(tmp_path).log.read_text()
    assert f"team=api card=api-1 trace={run.trace_id}: fault {reference}\nKeyError: '[redacted]'" in log
    assert "custard" not in log + collector.everything
    assert log.count("No answer") == 1


async def test_grpc_without_its_package_names_both_remedies(collector, monkeypatch):
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    with pytest.raises(Problem, match=r"http/protobuf.*install opentelemetry-exporter-otlp-proto-grpc"):
        async with exporting(Redactor()):
            pass


OFF_THEN_SILENT = """
import asyncio, os, sys
import bot.running
from agents.traces.exporting import exporting
from agents.traces.spans import span
from config.redaction import Redactor

async def live():
    async with exporting(Redactor()):
        with span("gate", {}):
            print(any(name.startswith("opentelemetry") for name in sys.modules))

asyncio.run(live())
os.environ |= {"OTEL_EXPORTER_OTLP_ENDPOINT": sys.argv[1], "OTEL_EXPORTER_OTLP_TIMEOUT": "3600"}
asyncio.run(live())
"""


def test_nothing_is_imported_when_off_and_a_silent_collector_does_not_hold_the_exit():
    with socket.create_server(("127.0.0.1", 0)) as silent:
        command = [sys.executable, "-c", OFF_THEN_SILENT, f"http://127.0.0.1:{silent.getsockname()[1]}"]
        ended = subprocess.run(command, capture_output=True, text=True, timeout=120, env={})
    assert (ended.stdout.split(), ended.stderr, ended.returncode) == (["False", "True"], "", 0)
