"""Writes the pages that derive from declarations: `python -m tests.reference`."""

import json
from itertools import groupby
from pathlib import Path
from types import UnionType
from typing import get_args

from pydantic import BaseModel

import bot.commands.invoke  # noqa: F401
from agents.record.bundle import Bundle
from bot.commands.guide import catalogue
from bot.commands.tuning import _written as written
from config.settings import Settings
from config.team import TeamSettings
from config.units import parse_duration, show_duration

DOCS = Path(__file__).parent.parent / "docs"
MARK = "<!-- `python -m tests.reference` writes what follows, from the declarations. -->"


def commands():
    for group, entries in groupby(catalogue(), key=lambda entry: entry.group):
        yield f"\n## {group}\n\n| Command | Who | Does |\n|---|---|---|"
        for entry in entries:
            yield row(f"`{entry.usage}`", entry.rank, f"{entry.summary} {entry.detail}".strip())


def settings():
    for title, model in (("patchroom.yaml", Settings), ("A team's settings", TeamSettings)):
        yield f"\n## {title}\n\n| Key | Default | Meaning |\n|---|---|---|"
        yield from keys(model)


def keys(model, prefix=""):
    for name, field in model.model_fields.items():
        default = field.get_default(call_default_factory=True)
        kinds = get_args(field.annotation) if isinstance(field.annotation, UnionType) else [field.annotation]
        if section := next((k for k in kinds if isinstance(k, type) and issubclass(k, BaseModel)), None):
            yield from keys(section, f"{prefix}{name}.")
            continue
        is_duration = any(getattr(rule, "func", None) is parse_duration for rule in field.metadata)
        shown = "" if default is None else show_duration(default) if is_duration else written(default)
        yield row(f"`{prefix}{name}`", shown and f"`{shown}`", field.description)


def row(*cells):
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def pages():
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **Bundle.model_json_schema()}
    yield DOCS / "proof-bundle.schema.json", json.dumps(schema, indent=1) + "\n"
    for name, lines in (("commands.md", commands()), ("settings.md", settings())):
        introduction = (DOCS / name).read_text().partition(MARK)[0]
        yield DOCS / name, "\n".join([introduction + MARK, *lines]) + "\n"


if __name__ == "__main__":
    for path, text in pages():
        path.write_text(text)
