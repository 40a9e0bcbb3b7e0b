"""Hands spans to the SDK: sampled, redacted, and within its limits."""

import json
import os
import time
from collections.abc import Sequence

from opentelemetry.attributes import BoundedAttributes
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import ReadableSpan, SpanLimits, TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, SpanExporter, SpanExportResult
from opentelemetry.sdk.trace.sampling import Decision
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import SpanContext, SpanKind, Status, StatusCode, TraceFlags

from agents.traces.spans import Span
from config.redaction import Redactor

_SCOPE = InstrumentationScope("patchroom")


def span_context(trace: str, span: str) -> SpanContext:
    return SpanContext(int(trace, 16), int(span, 16), False, TraceFlags(TraceFlags.SAMPLED))


class Tracing:
    def __init__(self, exporter: SpanExporter, resource: Resource, redactor: Redactor) -> None:
        self._exporter = _Redacting(exporter, redactor)
        self._resource = resource
        self._sampler = TracerProvider(resource=resource, shutdown_on_exit=False).sampler
        # Gates and model calls take seconds each, so waiting to batch them only adds to what a kill loses.
        delay = None if os.environ.get("OTEL_BSP_SCHEDULE_DELAY") else 0
        self._queue = BatchSpanProcessor(self._exporter, schedule_delay_millis=delay)
        self.shutdown = self._queue.shutdown

    def queue(self, span: Span) -> None:
        for sampled in self._sampled([span]):
            self._queue.on_end(sampled)

    def deliver(self, spans: list[Span]) -> bool:
        """Blocks until the collector has answered."""
        sampled = self._sampled(spans)
        return not sampled or self._exporter.export(sampled) is SpanExportResult.SUCCESS

    def silence(self) -> float:
        """For how many seconds the collector has been sent spans without accepting any."""
        since = self._exporter.unanswered_since
        return time.monotonic() - since if since else 0

    def _sampled(self, spans: list[Span]) -> list[ReadableSpan]:
        """By the trace's id alone, so that all processes keep or drop a run whole."""
        return [
            ReadableSpan(
                span.name,
                span_context(span.trace, span.id),
                span_context(span.trace, span.parent) if span.parent else None,
                self._resource,
                span.attributes,
                kind=SpanKind.CLIENT if span.outbound else SpanKind.INTERNAL,
                status=Status() if span.error is None else Status(StatusCode.ERROR, span.error),
                start_time=span.start,
                end_time=span.end,
            )
            for span in spans
            if self._sampler.should_sample(None, int(span.trace, 16), "run").decision is not Decision.DROP
        ]


class _Redacting(SpanExporter):
    """Runs on the exporting thread, because a prompt can be long."""

    def __init__(self, exporter: SpanExporter, redactor: Redactor) -> None:
        self._exporter = exporter
        self._redactor = redactor
        self._longest = SpanLimits().max_span_attribute_length
        self.unanswered_since: float | None = None

    def export(self, spans: Sequence[ReadableSpan]) -> SpanExportResult:
        self.unanswered_since = self.unanswered_since or time.monotonic()
        result = self._exporter.export([self._redacted(span) for span in spans])
        if result is SpanExportResult.SUCCESS:
            self.unanswered_since = None
        return result

    def shutdown(self) -> None:
        self._exporter.shutdown()

    def _redacted(self, span: ReadableSpan) -> ReadableSpan:
        # Before it is JSON or cut short: either could hide a secret from the redactor.
        attributes = {
            key: json.dumps(value) if isinstance(value, list | dict) else value
            for key, value in self._redactor.json(dict(span.attributes or {})).items()
            if value is not None
        }
        return ReadableSpan(
            self._redactor.text(span.name),
            span.context,
            span.parent,
            span.resource,
            BoundedAttributes(attributes=attributes, max_value_len=self._longest),
            kind=span.kind,
            status=Status(span.status.status_code, self._redactor.json(span.status.description)),
            start_time=span.start_time,
            end_time=span.end_time,
            instrumentation_scope=_SCOPE,
        )
