"""A loopback receiver of OTLP over HTTP, which decodes with the protocol's own messages."""

from types import SimpleNamespace

from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceRequest
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

from tests.support.loopback import Loopback, QuietHandler


def attributes(holder):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in holder.attributes}


class Collector(Loopback):
    """Answers with `status`, and keeps a request only if that is 200."""

    def __init__(self):
        self.status = 200
        self.refused = 0
        self.requests = []
        super().__init__(_Handler)

    @property
    def everything(self):
        return b"".join(request.body for request in self.requests).decode(errors="replace")

    def spans(self, name=""):
        """Those whose name starts so. One that was sent twice is given once."""
        found = {
            span.span_id: SimpleNamespace(
                name=span.name,
                trace=span.trace_id.hex(),
                id=span.span_id.hex(),
                parent=span.parent_span_id.hex(),
                start=span.start_time_unix_nano,
                end=span.end_time_unix_nano,
                error=span.status.message if span.status.code == span.status.STATUS_CODE_ERROR else None,
                attributes=attributes(span),
                resource=attributes(source.resource),
            )
            for request in self._decoded("traces", ExportTraceServiceRequest)
            for source in request.resource_spans
            for scope in source.scope_spans
            for span in scope.spans
            if span.name.startswith(name)
        }
        return sorted(found.values(), key=lambda span: (span.start, span.end))

    def points(self, name):
        """The metric's latest data points."""
        reports = [
            getattr(metric, metric.WhichOneof("data")).data_points
            for request in self._decoded("metrics", ExportMetricsServiceRequest)
            for source in request.resource_metrics
            for scope in source.scope_metrics
            for metric in scope.metrics
            if metric.name == name
        ]
        return list(reports[-1]) if reports else []

    def logs(self):
        return [
            record
            for request in self._decoded("logs", ExportLogsServiceRequest)
            for source in request.resource_logs
            for scope in source.scope_logs
            for record in scope.log_records
        ]

    def _decoded(self, signal, kind):
        return [kind.FromString(request.body) for request in self.requests if request.path == f"/v1/{signal}"]


class _Handler(QuietHandler):
    def do_POST(self):
        collector, length = self.server.owner, int(self.headers["content-length"])
        body, status = self.rfile.read(length), collector.status
        if status != 200:
            collector.refused += 1
        elif len(body) == length:
            collector.requests.append(SimpleNamespace(path=self.path, headers=self.headers, body=body))
        self.send_response(status)
        self.send_header("content-length", "0")
        self.end_headers()
