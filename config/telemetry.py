"""The standard `OTEL_*` variables that say whether anything is exported. The SDK reads the rest."""

import os
import re
from collections.abc import Iterator
from enum import StrEnum
from urllib.parse import unquote, urlsplit

from config.problem import Problem

_PROTOCOLS = {"http/protobuf": "otlp_proto_http", "grpc": "otlp_proto_grpc"}
_KEY_HEADER = re.compile("auth|key|token|secret|password|dsn|honeycomb-team", re.IGNORECASE)


class Signal(StrEnum):
    TRACES = "TRACES"
    METRICS = "METRICS"
    LOGS = "LOGS"


def exporters() -> dict[Signal, str]:
    """The signals that are on, each with the name of its exporter's entry point."""
    if _word("OTEL_SDK_DISABLED") == "true":
        return {}
    return {signal: name for signal in Signal if (name := _exporter(signal))}


def wants_prompts() -> bool:
    asked = _word("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")
    return asked in ("true", "span_only", "span_and_event")


def collector_secrets() -> Iterator[str]:
    """The keys among the collector's headers. Others, such as a tenant, may hold an everyday word."""
    for variable, headers in os.environ.items():
        if re.fullmatch(r"OTEL_EXPORTER_OTLP_(\w+_)?HEADERS", variable):
            for name, value in re.findall(r"([^,=:]*)[=:]([^,]*)", headers):
                if _KEY_HEADER.search(name):
                    yield unquote(value).strip().rpartition(" ")[2]


def _exporter(signal: Signal) -> str | None:
    chooser = f"OTEL_{signal}_EXPORTER"
    endpoint, protocol = _variable(signal, "ENDPOINT"), _variable(signal, "PROTOCOL")
    chosen = _word(chooser) or ("otlp" if _word(endpoint) else "none")
    if chosen not in ("otlp", "console", "none"):
        raise Problem(f"{chooser} is {chosen}. Set it to otlp, console or none.")
    if chosen != "otlp":
        return None if chosen == "none" else chosen
    spoken = _word(protocol) or "http/protobuf"
    if spoken not in _PROTOCOLS:
        raise Problem(f"{protocol} is {spoken}. Set it to {' or '.join(_PROTOCOLS)}.")
    if spoken != "grpc" and _word(endpoint) and urlsplit(_word(endpoint)).scheme not in ("http", "https"):
        raise Problem(f"{endpoint} must begin with http:// or https://, as in http://127.0.0.1:4318.")
    return _PROTOCOLS[spoken]


def _variable(signal: Signal, option: str) -> str:
    own = f"OTEL_EXPORTER_OTLP_{signal}_{option}"
    return own if _word(own) else f"OTEL_EXPORTER_OTLP_{option}"


def _word(variable: str) -> str:
    return os.environ.get(variable, "").strip().lower()
