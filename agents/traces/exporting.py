"""Turns exporting on for a process, if the standard variables ask for it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import TYPE_CHECKING

from config.redaction import Redactor
from config.telemetry import Signal, exporters

if TYPE_CHECKING:
    from agents.traces.collector import Collector


@asynccontextmanager
async def exporting(redactor: Redactor) -> AsyncIterator["Collector | None"]:
    if not (names := exporters()):
        yield None
        return
    collector = await asyncio.to_thread(_collector, names, redactor)
    async with collector.connected():
        yield collector


def _collector(names: dict[Signal, str], redactor: Redactor) -> "Collector":
    from agents.traces.collector import Collector

    return Collector(names, redactor)
