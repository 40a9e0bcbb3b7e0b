"""Turns a template into a page. Whatever fills it stays text, and the page can load nothing."""

import base64
import hashlib
from contextvars import ContextVar
from datetime import UTC, datetime
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup
from starlette.responses import HTMLResponse

from bot.wording import phrases
from bot.wording.runs import WAITS
from bot.wording.text import Text, text
from config.redaction import SHORTEST_KNOWN, Redactor

_FOLDER = Path(__file__).parent
# Both are part of each page, so the sign-in page needs nothing else to be public.
_STYLE = (_FOLDER / "console.css").read_text(encoding="utf-8")
_SCRIPT = (_FOLDER / "live.js").read_text(encoding="utf-8")

_BY_SHAPE = Redactor()
# Imported macros don't see a page's own variables.
_redactor: ContextVar[Redactor] = ContextVar("redactor")

_TONES = {
    "good": "proven passed done succeeded merged finished granted consumed approve passes green",
    "bad": "failed blocked rejected reject fails red",
    "warn": "suspect approve_anyway revise revised flaky removed sent_back in_review",
    "busy": "running verifying dispatched queued in_progress",
    "wait": "pending awaiting_approval awaiting_dispatch",
}
_TONE_OF = {state: tone for tone, states in _TONES.items() for state in states.split()}


def _allowed(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"


HEADERS = {
    "Content-Security-Policy": f"default-src 'none'; style-src {_allowed(_STYLE)}; "
    f"script-src {_allowed(_SCRIPT)}; img-src data:; connect-src 'self'; form-action 'self'; "
    "base-uri 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    # With `no-referrer`, a browser would not name the origin of our own forms.
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def _shown(value: object) -> object:
    """As in chat, secrets are taken out, and control and direction characters are spelled out."""
    if isinstance(value, Text):
        return Markup(_redacted(value.html))
    return text(_redacted(value)).plain if type(value) is str else value


def _redacted(words: str) -> str:
    """Also before any cut, since half a secret no longer matches."""
    return _redactor.get().text(words) if len(words) >= SHORTEST_KNOWN else words


def _head(words: str, most: int) -> str:
    words = _redacted(words)
    return words[:most] + "…" * (len(words) > most)


def _moment(at: int) -> Markup:
    """The page's script rewrites it in the reader's own time zone."""
    when = datetime.fromtimestamp(at // 1000, UTC)
    return Markup(f'<time datetime="{when.isoformat()}">{when:%d %b %Y, %H:%M} UTC</time>')


def _lasting(milliseconds: int) -> str:
    if milliseconds < 1000:
        return f"{max(milliseconds, 0)} ms"
    return f"{milliseconds / 1000:.1f} s" if milliseconds < 10_000 else phrases.duration(milliseconds // 1000)


_templates = Environment(
    loader=FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    auto_reload=False,
    finalize=_shown,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_templates.globals |= {"style": Markup(_STYLE), "script": Markup(_SCRIPT), "waits": WAITS}
_templates.filters |= {
    "clipped": lambda words, most: phrases.clipped(_redacted(words), most),
    "cost": phrases.cost,
    "counted": phrases.count,
    "head": _head,
    "lasting": _lasting,
    "moment": _moment,
    "number": "{:,}".format,
    "redacted": _redacted,
    "spaced": lambda name: str(name).replace("_", " "),
    "tone": lambda state: _TONE_OF.get(state, "plain"),
}
for _name in _templates.list_templates():
    _templates.get_template(_name)


def render(
    template: str, status: int = 200, redactor: Redactor = _BY_SHAPE, **values: object
) -> HTMLResponse:
    _redactor.set(redactor)
    page = _templates.get_template(template).render({"visit": None, "live": False} | values)
    return HTMLResponse(page.encode(errors="replace"), status)
