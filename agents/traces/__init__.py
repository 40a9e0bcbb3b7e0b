"""OpenTelemetry: a trace for each run, metrics, and a copy of the log."""
