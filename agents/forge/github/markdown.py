"""Text from GitHub as its readers see it, and text for GitHub that can do nothing there."""

import re
import textwrap

_HIDDEN_HTML = re.compile(r"<!--.*?(?:-->|\Z)|<[!?][^>]*(?:>|\Z)", re.DOTALL)
# Zero-width, direction and tag characters. The joiners stay, since scripts and emoji need them.
_INVISIBLE = re.compile("[\u200b\u202a-\u202e\u2060-\u2069\ufeff\U000e0000-\U000e01ef]")
_CLOSING = re.compile(
    r"\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?):?(?=\s+(?:[\w./-]{0,140}#\d|GH-\d|https?://))", re.IGNORECASE
)
_SIGN = r"[\\`<\[]|&(?=#|\w+;)"
_MARKUP = re.compile(
    rf"(?P<code>`[^`|\n]+`)|{_SIGN}|~"
    rf"|(?P<address>(?:://|(?i:www)\.)(?:(?!{_SIGN})[^ \n])*+)(?P<touches>(?={_SIGN}))?"
)
_COMMAND_OR_MENTION = re.compile(r"^(?=[ \t]*/)|(?<=@)(?=\w)", re.MULTILINE)


def visible_text(text: str) -> str:
    """Drops what the page doesn't show, and so no maintainer has read. Code blocks stay as written."""
    from markdown_it import MarkdownIt

    lines = re.split(r"\r\n|\r|\n", text)
    source = "\n".join(lines)
    for token in reversed(MarkdownIt("commonmark", {"inline_definitions": True}).parse(source)):
        if not token.map:
            continue
        start, end = token.map
        shown = token.content
        if token.type == "definition":
            label, url = token.meta["label"], token.meta["url"]
            used = url.startswith("http") and source.count(f"[{label}]") > 1
            lines[start:end] = [f"[{label}]: {url}"] if used else []
        elif token.type == "html_block":
            if shown.rfind("<!--") > shown.rfind("-->"):
                end = len(lines)
            shown = _HIDDEN_HTML.sub("", shown).rstrip("\n")
        elif token.type == "inline":
            for child in token.children or ():
                if child.type == "html_inline" and _HIDDEN_HTML.match(child.content):
                    shown = shown.replace(child.content, "")
        if shown.rstrip("\n") != token.content.rstrip("\n"):
            indent = lines[start][: max(lines[start].find(token.content.partition("\n")[0]), 0)]
            lines[start:end] = [indent + shown] if shown.strip() else []
    return _INVISIBLE.sub("", "\n".join(lines)).strip()


def closing_nothing(text: str) -> str:
    """GitHub closes any issue that a merged text claims to fix, unless a word comes between."""
    return _CLOSING.sub(r"\1 issue", text)


def inert(text: str) -> str:
    """Keeps lists, emphasis and inline code. No HTML, image, mention, closing keyword or bot's command."""
    escaped = _MARKUP.sub(_escaped, "\n".join(text.splitlines()))
    return _COMMAND_OR_MENTION.sub("\u200b", closing_nothing(escaped))


def _escaped(found: re.Match[str]) -> str:
    """GitHub's link for a bare address would take in the backslash or backtick that follows it."""
    if found["address"]:
        return found["address"] + ("" if found["touches"] is None else " ")
    return found["code"] or "\\" + found[0]


def code(text: str) -> str:
    return "`" + " ".join(text.replace("`", "'").split()) + "`"


def code_block(text: str) -> str:
    """Indented, since nothing inside can end that as it could a fence."""
    return textwrap.indent("\n".join(text.splitlines()), "    ")
