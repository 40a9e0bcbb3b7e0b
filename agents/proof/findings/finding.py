"""The two weights of a finding."""

from agents.proof.results import Finding

LONGEST = 600


def note(kind: str, path: str, line: int, text: str, before: str = "", after: str = "") -> Finding:
    before, after = before[:LONGEST].strip(), after[:LONGEST].strip()
    return Finding(
        kind=kind, suspect=False, path=path, line=line, text=text[:LONGEST], before=before, after=after
    )


def suspect(kind: str, path: str, line: int, text: str, before: str = "", after: str = "") -> Finding:
    return note(kind, path, line, text, before, after).but(suspect=True)
