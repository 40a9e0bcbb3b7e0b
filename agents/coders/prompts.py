"""Fills in the templates. Whatever we didn't write goes through `fence`."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from config.redaction import end_of, start_of


def clip(text: str, most: int) -> str:
    """Keeps both ends: a log's cause is often at its start, and its result at its end."""
    if len(text) <= most:
        return text
    head, tail = start_of(text, most * 2 // 5), end_of(text, most * 3 // 5)
    return f"{head}\n[… {len(text) - len(head) - len(tail):,} characters left out …]\n{tail}"


def fence(text: str, most: int = 20_000) -> str:
    """Longer than any run of backticks inside, so the text is unchanged and still can't close it."""
    # A file name that isn't UTF-8 arrives with surrogates, which can't be sent.
    text = clip(text, most).encode(errors="replace").decode().removesuffix("\n")
    mark = "`" * (max(map(len, re.findall("``+", text)), default=2) + 1)
    return f"{mark}\n{text}\n{mark}"


def one_line(text: str, most: int = 100) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{start_of(line, most - 1)}…"


_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
    keep_trailing_newline=True,
)
_templates.filters.update(fence=fence, one_line=one_line)


def render(name: str, **values: object) -> str:
    return _templates.get_template(f"{name}.md").render(values).strip()


def compile_all() -> None:
    for name in _templates.list_templates():
        _templates.get_template(name)
