"""Finds secrets in text, and takes them out.

The scanning libraries import an HTTP client, which the chat process can't afford, so the shapes of the
common credentials are listed here. Each starts at a fixed prefix and is bounded or possessive, which keeps
a scan linear.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any
from urllib.parse import quote

REDACTED = "[redacted]"
SHORTEST_KNOWN = 6
"""A shorter known value, such as `1` or `true`, would blot out ordinary words."""
_SHORTEST_HALF = 12
_LONGEST_SHAPE = 4096

_NAMED = r"(?:passw(?:or)?d|secret|token|(?:api|access|secret|private)[_-]?key)(?:_key)?\\?[\"']?[ ]?[=:][ ]?"
# A mix of letters and digits tells a credential from a word, a variable or a number.
_MIXED = r"(?=[\w+/~-]{0,64}?\d)(?=[\w+/~-]{0,64}?[a-z])"

# The kind, the lower-case words that any match holds, and the shape. Group 1 is the secret.
_SHAPES: tuple[tuple[str, tuple[str, ...], str], ...] = (
    (
        "private key",
        ("private key",),
        r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----(?:\\[rn]|[\s\"'+-]){1,16}+"
        r"(?:[\w\s+/=\\:,\"'@]|-(?!----)){40,}+(?:-----END [A-Z ]{0,40}-----)?)",
    ),
    ("Patchroom credential", ("patchroom_",), r"\b(patchroom_[0-9a-f]{64})\b"),
    ("GitHub token", ("gh", "github_pat_"), r"\b(gh[pousr]_\w{30,}+(?:\.[\w-]{10,}+)*+|github_pat_\w{30,}+)"),
    ("GitLab token", ("glpat-",), r"\b(glpat-[\w-]{20,}+)"),
    ("AWS access key", ("akia", "asia"), r"\b((?:AKIA|ASIA)[A-Z0-9]{16})\b"),
    ("model API key", ("sk-",), r"(?<![\w-])(sk-(?=[\w-]{0,64}?\d)[\w-]{24,}+)"),
    ("model API key", ("hf_", "gsk_", "xai-"), r"\b((?:hf_|gsk_|xai-)[A-Za-z0-9]{30,}+)"),
    ("Google API key", ("aiza",), r"\b(AIza[\w-]{35})"),
    ("Slack token", ("xox", "xapp-"), r"\b((?:xox[abeprs]|xapp)-\d[\w-]{10,}+)"),
    ("Slack webhook", ("hooks.slack.com",), r"hooks\.slack\.com/services/([\w/]{20,}+)"),
    ("Stripe key", ("k_live_", "whsec_"), r"\b((?:[sr]k_live_|whsec_)\w{16,}+)"),
    ("SendGrid key", ("sg.",), r"\b(SG\.[\w-]{22}\.[\w-]{43})"),
    ("npm token", ("npm_",), r"\b(npm_[A-Za-z0-9]{36})\b"),
    ("PyPI token", ("pypi-age",), r"\b(pypi-AgE[\w-]{40,}+)"),
    (
        "Matrix token",
        ("syt_", "syr_", "mct_", "mat_"),
        r"\b((?:sy[tr]_\w{2,400}?|m[ac]t)_[A-Za-z0-9]{20,}+_\w{6})",
    ),
    ("JSON web token", ("eyj",), r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w-]{8,}+\.[\w-]{8,}+)"),
    ("password in a URL", ("://",), r"://[^\s/:@\[]{0,256}+:(?![$<{%*\[])([^\s/@\"']{1,512}+)@"),
    (
        "authorization header",
        ("bearer ", "basic "),
        rf"(?i:bearer {_MIXED}|authorization\W{{1,5}}basic )([\w+/~.=-]{{16,}}+)",
    ),
    (
        "password or key",
        ("passw", "secret", "token", "key"),
        rf"(?i:{_NAMED}\\?[\"']?{_MIXED}([\w+/~-]{{16,}}+=*+)(?![(\[]|\.\w))",
    ),
)

_compiled = cache(re.compile)


def _spans(text: str, group: int = 1) -> Iterator[tuple[int, int, str]]:
    lowered = text.lower()
    for kind, words, shape in _SHAPES:
        if any(word in lowered for word in words):
            for found in _compiled(shape).finditer(text):
                yield *found.span(group), kind


def _merged(spans: Iterable[tuple[int, int, str]]) -> list[tuple[int, int, str]]:
    merged: list[tuple[int, int, str]] = []
    for start, end, kind in sorted(spans, key=lambda span: span[0]):
        if merged and start < merged[-1][1]:
            merged[-1] = (merged[-1][0], max(end, merged[-1][1]), merged[-1][2])
        else:
            merged.append((start, end, kind))
    return merged


def find_secrets(text: str) -> list[tuple[int, str]]:
    """The line, counted from 1, and the kind of each secret."""
    found, line, counted = [], 1, 0
    for start, _, kind in _merged(_spans(text)):
        line += text.count("\n", counted, start)
        counted = start
        found.append((line, kind))
    return found


def start_of(text: str, most: int) -> str:
    """`text[:most]`, less a secret that the cut would split: a part of one has lost its shape."""
    return text[: _around(text, most)[0]]


def end_of(text: str, most: int) -> str:
    """`text[-most:]`, in the same way."""
    return text[_around(text, len(text) - most)[1] :] if len(text) > most else text


def _around(text: str, cut: int) -> tuple[int, int]:
    offset = max(cut - _LONGEST_SHAPE, 0)
    near = text[offset : cut + _LONGEST_SHAPE] if cut < len(text) else ""
    split = ((offset + start, offset + end) for start, end, _ in _merged(_spans(near, group=0)))
    return next(((start, end) for start, end in split if start < cut < end), (cut, cut))


def _patterns(value: str) -> Iterator[tuple[str, str]]:
    """The forms in which a known value can show, each after a text that any match holds."""
    raw = value.encode(errors="replace")
    for form in (quote(raw, safe=""), b64encode(raw).decode().rstrip("=")):
        yield form, re.escape(form)
    # Markdown, JSON and `repr` escape punctuation, and wrapping turns a space into a line break.
    words = (re.sub(r"[\W_]", _escapable, word) for word in value.split())
    yield max(re.split(r"[\W_]", value), key=len), r"(?:\s|\\[nrt]){1,16}".join(words)
    # What is left after a cut. A half that reads like words could be anything.
    half = len(value) // 2
    rest = rf"\S{{0,{len(value) - half}}}"
    for part, pattern in ((value[:half], "{part}{rest}"), (value[len(value) - half :], "{rest}{part}")):
        if half >= _SHORTEST_HALF and re.match(_MIXED, part):
            yield part, pattern.format(part=re.escape(part), rest=rest)


def _escapable(sign: re.Match[str]) -> str:
    return rf"\\{{0,3}}{re.escape(sign[0])}\u200b?"


class Redactor:
    """Takes out the known values, also encoded, escaped or cut, and whatever has a secret's shape."""

    def __init__(self, known: Iterable[str] = ()) -> None:
        self._known: set[tuple[str, str]] = set()
        self.learn(known)

    def learn(self, known: Iterable[str]) -> None:
        values = {value.strip() for value in known}
        # A new set, because other threads may be going through the present one.
        self._known = self._known | {
            form
            for value in values
            if len(value) >= SHORTEST_KNOWN and value not in REDACTED
            for form in _patterns(value)
        }

    def text(self, text: str) -> str:
        spans = list(_spans(text))
        for clue, pattern in self._known:
            if clue in text:
                spans += [(*found.span(), "") for found in _compiled(pattern).finditer(text)]
        kept, position = [], 0
        for start, end, _ in _merged(spans):
            kept.append(text[position:start])
            position = end
        return REDACTED.join([*kept, text[position:]])

    def json(self, value: Any) -> Any:
        match value:
            case str():
                return self.text(value)
            case dict():
                return {self.json(key): self.json(inner) for key, inner in value.items()}
            case list():
                return [self.json(inner) for inner in value]
            case tuple():
                return tuple(self.json(inner) for inner in value)
        return value
