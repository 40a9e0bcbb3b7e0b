"""The two weights of a finding."""

from agents.proof.results import Finding
from config.redaction import start_of

LONGEST = 600


def note(kind: str, path: str, line: int, text: str, before: str = "", after: str = "") -> Finding:
    text, before, after = (start_of(part, LONGEST).strip() for part in (text, before, after))
    return Finding(
        kind=kind,
        suspect=False,
        path=path,
        line=line,
        text=text,
        before=before,
        after=after,
    )


def suspect(kind: str, path: str, line: int, text: str, before: str = "", after: str = "") -> Finding:
    return note(kind, path, line, text, before, after).but(suspect=True)
