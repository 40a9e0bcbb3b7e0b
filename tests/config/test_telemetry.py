import os

import pytest

from config.problem import Problem
from config.redaction import Redactor
from config.settings import Settings
from config.telemetry import exporters

HTTP, URL = "otlp_proto_http", "http://127.0.0.1:4318"


def given(monkeypatch, **variables):
    monkeypatch.setattr(os, "environ", {f"OTEL_{name}": value for name, value in variables.items()})


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({"SERVICE_NAME": "bots", "EXPORTER_OTLP_ENDPOINT": "", "EXPORTER_OTLP_PROTOCOL": "odd"}, {}),
        ({"EXPORTER_OTLP_ENDPOINT": URL}, {"TRACES": HTTP, "METRICS": HTTP, "LOGS": HTTP}),
        ({"EXPORTER_OTLP_ENDPOINT": URL, "SDK_DISABLED": "TRUE"}, {}),
        ({"EXPORTER_OTLP_TRACES_ENDPOINT": URL}, {"TRACES": HTTP}),
        ({"METRICS_EXPORTER": "otlp", "LOGS_EXPORTER": "console"}, {"METRICS": HTTP, "LOGS": "console"}),
        (
            {"EXPORTER_OTLP_ENDPOINT": URL, "LOGS_EXPORTER": "None", "EXPORTER_OTLP_TRACES_PROTOCOL": "grpc"},
            {"TRACES": "otlp_proto_grpc", "METRICS": HTTP},
        ),
    ],
)
def test_the_standard_variables_choose_each_signals_exporter(monkeypatch, variables, expected):
    given(monkeypatch, **variables)
    assert exporters() == expected


@pytest.mark.parametrize(
    ("variables", "remedy"),
    [
        ({"TRACES_EXPORTER": "jaeger"}, "OTEL_TRACES_EXPORTER is jaeger. Set it to otlp"),
        ({"TRACES_EXPORTER": "otlp", "EXPORTER_OTLP_PROTOCOL": "http/json"}, "http/protobuf or grpc"),
        ({"EXPORTER_OTLP_ENDPOINT": "localhost:4318"}, "OTEL_EXPORTER_OTLP_ENDPOINT must begin with http"),
    ],
)
def test_a_value_that_cannot_work_is_named_with_its_remedy(monkeypatch, variables, remedy):
    given(monkeypatch, **variables)
    with pytest.raises(Problem, match=remedy):
        exporters()


def test_the_collectors_keys_are_known_as_secrets(monkeypatch):
    given(
        monkeypatch,
        EXPORTER_OTLP_HEADERS="Api-Key=honeyjar, auth=Bearer%20marmalade,org=patchroom",
    )
    redacted = Redactor(Settings().secrets()).text("honeyjar marmalade patchroom")
    assert redacted == "[redacted] [redacted] patchroom"
