"""The decision log as a Markdown file."""

import re
from datetime import UTC, datetime

from agents.record.decisions import Decision


def as_markdown(team: str, log: list[Decision]) -> str:
    reversed_by = {entry.reverses: entry.number for entry in log}
    sections = [f"# Decisions of {_inert(team)}"]
    for entry in log:
        fields = {
            "Decision": entry.decision,
            "Evidence": entry.evidence,
            "Open question": entry.open_question,
            "Reverses": entry.reverses,
            "Reversed by": reversed_by.get(entry.number),
        }
        when = datetime.fromtimestamp(entry.at / 1000, UTC)
        sections.append(f"## {entry.number} · {when:%Y-%m-%d %H:%M} UTC · {_inert(entry.by)}")
        sections.append(
            "\n".join(f"- **{name}:** {_inert(str(value))}" for name, value in fields.items() if value)
        )
    return "\n\n".join(sections) + "\n"


def _inert(words: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&~|]", r"\\\g<0>", " ".join(words.split()))
