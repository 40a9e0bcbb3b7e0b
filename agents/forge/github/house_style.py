"""A pull request and its commits, written as the repository writes its own."""

import re
from collections.abc import Sequence

from agents.forge.github.markdown import closing_nothing, visible_text
from agents.workspace.repository import Repository
from config.value import Value

_LONGEST_SUBJECT = 100
_LARGEST_TEMPLATE = 20_000

_CONVENTIONAL = re.compile(
    r"(?:feat|fix|docs|style|refactor|perf|test|build|ci|chore|revert)(?:\(.+?\))?!?: "
)
_SKIPS_CI = re.compile(
    r"\[(?:skip (?:ci|actions)|(?:ci|actions) skip|no ci)\]|skip-checks: ?true", re.IGNORECASE
)
_TEMPLATE = re.compile(r"(?:\.github/|docs/)?pull_request_template(?:\.md|\.txt)?", re.IGNORECASE)
_HEADING = re.compile(r"^(#{1,6} .*|\*\*[^*\n]+\*\*:?)[ \t]*$", re.MULTILINE)
_BLANK_TO_FILL = re.compile(
    r"^[-* ]*(?:fixes|closes|resolves):? *(?:#(?!\d).*)?$\n?", re.MULTILINE | re.IGNORECASE
)
# In order: "How has this change been tested?" asks for the proof. The first names what isn't ours to fill.
_ASKS_FOR = {
    "": r"type|kind|checklist|breaking|user.facing|release|changelog|screenshot",
    "proof": r"test|verif|proof|validat",
    "closes": r"issue|ticket|related|closes",
    "change": r"summary|description|what|change|solution",
    "cause": r"why|motivation|cause|context|problem|background",
}


class Description(Value):
    """Finished Markdown."""

    cause: str = ""
    change: str = ""
    proof: str = ""
    closes: str = ""


def harmless(message: str) -> str:
    """In a commit, text from an issue or a model could otherwise close issues or switch CI off."""
    return closing_nothing(_SKIPS_CI.sub("", message)).strip()


def subject(title: str, recent: Sequence[str]) -> str:
    """`recent` are the subjects of the latest commits."""
    title = " ".join(harmless(title).split()).rstrip(".") or "Apply a fix"
    recent = [line for line in recent if not line.startswith("Merge ")]
    conventional = [line[found.end() :] for line in recent if (found := _CONVENTIONAL.match(line))]
    prefix, kind = "", "revert" if title.startswith('Revert "') else "fix"
    if 2 * len(conventional) > len(recent):
        written = _CONVENTIONAL.match(title)
        prefix, title = (written[0], title[written.end() :]) if written else (f"{kind}: ", title)
        recent = conventional
    # Names from the code keep their case.
    if re.match(r"[A-Za-z][a-z]+ ", title):
        lower = 2 * sum(line[:1].islower() for line in recent) > len(recent)
        title = (title[0].lower() if lower else title[0].upper()) + title[1:]
    whole = prefix + title
    return whole if len(whole) <= _LONGEST_SUBJECT else whole[: _LONGEST_SUBJECT - 1].rstrip() + "…"


async def template_at(repository: Repository, commit: str) -> str:
    listed = await repository.run("ls-tree", "-z", "--name-only", commit, ".", ".github/", "docs/")
    for path in sorted(listed.text.split("\0")):
        if _TEMPLATE.fullmatch(path) and (data := await repository.read(commit, path)):
            return data[:_LARGEST_TEMPLATE].decode("utf-8-sig", errors="replace")
    return ""


def describe(description: Description, template: str) -> str:
    """Each part goes under the heading that asks for it, or else on top. Checklists are left to people."""
    parts = {name: text for name, text in description if text}
    opening, *rest = _HEADING.split(_BLANK_TO_FILL.sub("", visible_text(template)))
    sections = []
    for heading, printed in zip(rest[::2], rest[1::2], strict=True):
        asked = [name for name, words in _ASKS_FOR.items() if re.search(words, heading, re.IGNORECASE)]
        name = next((name for name in asked if name in parts or not name), "")
        sections += [heading, parts.pop(name, ""), printed.strip()]
    on_top = [text if name == "closes" else f"### {name.title()}\n\n{text}" for name, text in parts.items()]
    return "\n\n".join(filter(None, [*on_top, opening.strip(), *sections]))
