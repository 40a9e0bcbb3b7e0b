"""One process's exporters. Only this and what it imports need OpenTelemetry."""

import asyncio
import logging
import shlex
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import ExitStack, asynccontextmanager
from functools import partial
from importlib.metadata import entry_points, version
from typing import Any

import anyio.to_thread
from opentelemetry.sdk.logs import LoggerProvider
from opentelemetry.sdk.logs.export import BatchLogRecordProcessor
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource

from agents.traces import runs, spans
from agents.traces.logs import LogCopy
from agents.traces.metrics import Metrics
from agents.traces.tracing import Tracing
from config.problem import Problem
from config.redaction import Redactor
from config.telemetry import Signal
from storage.database import Database

Loop = Callable[[], Awaitable[None]]

LONGEST_FAREWELL = 0.25
_SECONDS_BETWEEN_COMPLAINTS = 600

# asyncio's own threads are waited for at exit, which would let a silent collector hold the process.
_in_daemon_thread = partial(anyio.to_thread.run_sync, abandon_on_cancel=True)


class Collector:
    """No provider is made global, so libraries with spans of their own, unredacted, send none."""

    def __init__(self, names: dict[Signal, str], redactor: Redactor) -> None:
        self._exporters = {signal: _exporter(signal, name) for signal, name in names.items()}
        self._redactor = redactor
        ours = Resource.create({"service.name": "patchroom", "service.version": version("patchroom")})
        self._resource = ours.merge(OTELResourceDetector().detect())
        self._tracing: Tracing | None = None
        self._farewells: list[Callable[[], object]] = []

    @asynccontextmanager
    async def connected(self) -> AsyncIterator[None]:
        with ExitStack() as stack:
            for handler in logging.root.handlers:
                handler.addFilter(seldom := _Seldom())
                stack.callback(handler.removeFilter, seldom)
            if exporter := self._exporters.get(Signal.TRACES):
                self._tracing = Tracing(exporter, self._resource, self._redactor)
                self._farewells.append(self._tracing.shutdown)
                spans.listeners.append(self._tracing.queue)
                stack.callback(spans.listeners.remove, self._tracing.queue)
            if exporter := self._exporters.get(Signal.LOGS):
                logs = LoggerProvider(resource=self._resource, shutdown_on_exit=False)
                logs.add_log_record_processor(BatchLogRecordProcessor(exporter))
                self._farewells.append(logs.shutdown)
                logging.root.addHandler(copy := LogCopy(logs.get_logger("patchroom"), self._redactor))
                stack.callback(logging.root.removeHandler, copy)
            try:
                yield
            finally:
                # A collector that has already been silent for that long is not waited for again.
                silence = self._tracing.silence() if self._tracing else 0
                with anyio.move_on_after(LONGEST_FAREWELL - silence):
                    await asyncio.gather(*map(_in_daemon_thread, self._farewells))

    async def follow(self, db: Database, jobs_waiting: Callable[[], int]) -> list[Loop]:
        """The loops that the bot process must keep going."""
        loops: list[Loop] = []
        if self._tracing:
            await db.write(runs.start_here)
            loops.append(partial(runs.trace_runs, db, partial(_in_daemon_thread, self._tracing.deliver)))
        if exporter := self._exporters.get(Signal.METRICS):
            reader = PeriodicExportingMetricReader(exporter)
            meters = MeterProvider([reader], resource=self._resource, shutdown_on_exit=False)
            self._farewells.append(meters.shutdown)
            metrics = await db.read(Metrics, meters.get_meter("patchroom"), db, jobs_waiting)
            metrics.observe()
            loops.append(metrics.time_approvals)
        return loops


def _exporter(signal: Signal, name: str) -> Any:
    for found in entry_points(group=f"opentelemetry_{signal.lower()}_exporter", name=name):
        return found.load()()
    line = shlex.join([sys.executable, "-m", "pip", "install", "opentelemetry-exporter-otlp-proto-grpc"])
    raise Problem(
        "OTLP over gRPC needs a package that isn't installed. Set OTEL_EXPORTER_OTLP_PROTOCOL to "
        f"http/protobuf, with the collector's HTTP port (usually 4318), or run: {line}"
    )


class _Seldom(logging.Filter):
    """An exporter reports every failed try, which would fill the log while a collector is away."""

    def __init__(self) -> None:
        super().__init__()
        self._quiet_until: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        if not record.name.startswith("opentelemetry"):
            return True
        if time.monotonic() < self._quiet_until.get(record.name, 0):
            return False
        self._quiet_until[record.name] = time.monotonic() + _SECONDS_BETWEEN_COMPLAINTS
        return True
