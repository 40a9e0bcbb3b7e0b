"""A copy of the log for the collector."""

import logging

from opentelemetry.logs import Logger, SeverityNumber
from opentelemetry.trace import NonRecordingSpan, set_span_in_context

from agents.traces.spans import labels
from agents.traces.tracing import span_context
from config.log import subject
from config.redaction import Redactor


class LogCopy(logging.Handler):
    def __init__(self, logger: Logger, redactor: Redactor) -> None:
        super().__init__()
        self._logger = logger
        self._redactor = redactor
        # A failure to export would be exported, and fail.
        self.addFilter(lambda record: not record.name.startswith(("opentelemetry", "urllib3")))

    def emit(self, record: logging.LogRecord) -> None:
        names, context = subject(), None
        if "span" in names:
            context = set_span_in_context(NonRecordingSpan(span_context(names["trace"], names["span"])))
        attributes = labels(names.get("team"), names.get("card"))
        if reference := getattr(record, "reference", None):
            attributes["patchroom.error.reference"] = reference
        self._logger.emit(
            timestamp=int(record.created * 1e9),
            context=context,
            severity_number=SeverityNumber.ERROR if record.levelno >= logging.ERROR else SeverityNumber.WARN,
            severity_text=record.levelname,
            body=self._redactor.text(self.format(record)),
            attributes=attributes,
        )
