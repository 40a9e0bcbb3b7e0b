"""Rich text in which only our own templates are markup. Whatever fills them stays text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from html import escape
from urllib.parse import quote

# Older clients notify everyone for this word wherever it stands, so it is broken by an invisible joiner.
_AT_ROOM = re.compile(r"@(?=room\b)", re.IGNORECASE)
# Control and direction characters could make a diff read as something that it isn't.
_HIDDEN = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
# A list or a listing starts its own line, and needs no break before or after it.
_BESIDE_A_BLOCK = re.compile("<br>(?=<ul>|<pre>)|(?<=</ul>)<br>|(?<=</pre>)<br>")


@dataclass(frozen=True)
class Text:
    plain: str
    html: str

    def __bool__(self) -> bool:
        return bool(self.plain)


def text(value: object) -> Text:
    if isinstance(value, Text):
        return value
    shown = _HIDDEN.sub(lambda found: f"\\u{ord(found[0]):04x}", str(value).replace("\r\n", "\n"))
    plain = _AT_ROOM.sub("@\u2060", shown)
    return Text(plain, escape(plain, quote=False).replace("\n", "<br>"))


def t(template: str, *values: object) -> Text:
    """Fills each `{}`. The template may have `code` and **bold**."""
    plain, html = _markup(template)
    filled = [text(value) for value in values]
    return Text(plain.format(*(v.plain for v in filled)), html.format(*(v.html for v in filled)))


def ours(sentence: str) -> Text:
    """A sentence of Patchroom's own, such as a command's help."""
    return Text(*_markup(sentence))


@lru_cache(maxsize=1024)
def _markup(template: str) -> tuple[str, str]:
    html = re.sub(r"`(.+?)`", r"<code>\1</code>", escape(template, quote=False))
    return re.sub(r"`|\*\*", "", template), re.sub(r"\*\*(.+?)\*\*", r"<b>\1</b>", html)


def joined(parts: Iterable[object], between: str = " ") -> Text:
    """Leaves out what is empty."""
    kept = [text(part) for part in parts if part]
    return Text(between.join(p.plain for p in kept), between.join(p.html for p in kept))


def sentences(*parts: object) -> Text:
    return joined(parts)


def lines(*parts: object) -> Text:
    kept = [text(part) for part in parts if part]
    html = "<br>".join(part.html for part in kept)
    return Text("\n".join(part.plain for part in kept), _BESIDE_A_BLOCK.sub("", html))


def bullets(items: Iterable[object], most: int = 30, total: int = 0) -> Text:
    """`total` is how many there are, where `items` is only the first of them."""
    kept = [text(item) for item in items if item]
    if (hidden := max(total, len(kept)) - len(kept[:most])) and kept:
        kept = [*kept[:most], t("and {} more", f"{hidden:,}")]
    html = "".join(f"<li>{item.html}</li>" for item in kept)
    return Text("\n".join(f"• {item.plain}" for item in kept), f"<ul>{html}</ul>")


def pre(content: str, language: str = "") -> Text:
    plain = text(content.strip("\n")).plain
    code = f'<code class="language-{language}">' if language else "<code>"
    return Text(plain, f"<pre>{code}{escape(plain, quote=False)}</code></pre>")


def _matrix_to(*parts: str) -> str:
    return "https://matrix.to/#/" + "/".join(quote(part, safe="@:!$") for part in parts)


def link(label: str, room: str | None, event: str | None = None) -> Text:
    """Empty while the room is unknown."""
    if not room:
        return text("")
    return web_link(label, _matrix_to(room, event) if event else _matrix_to(room))


def web_link(label: str, url: str) -> Text:
    """Empty unless it is a web address."""
    if not re.fullmatch(r"https?://\S+", url):
        return text("")
    shown = text(label)
    return Text(f"{shown.plain}: {text(url).plain}", f'<a href="{escape(url)}">{shown.html}</a>')


def mentions(people: Sequence[str]) -> Text:
    return joined(Text(p, f'<a href="{_matrix_to(p)}">{text(p).html}</a>') for p in people)
