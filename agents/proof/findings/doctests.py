"""Edits to the examples in docstrings and documents, where the gate runs them as tests."""

import doctest
from collections.abc import Iterator
from contextlib import suppress

from agents.proof.findings.finding import note, suspect
from agents.proof.observation import Observation, Status, file_of
from agents.proof.reading.change import Change, Role
from agents.proof.results import Finding


def edited_doctests(change: Change, base: Observation) -> Iterator[Finding]:
    def has(tests: list[str], path: str) -> bool:
        """unittest names a doctest by its module, pytest by its file."""
        module = path.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
        return any(file_of(test) == path or f"{test}.".startswith(f"{module}.") for test in tests)

    for file in change.having(Role.SOURCE, Role.PROSE):
        if b">>>" not in (file.before or b"") or not file.is_readable or not has(list(base.tests), file.path):
            continue
        old, new = _examples(file.before), _examples(file.after)
        lost, gained = (
            [ours[key] for key in ours if key not in theirs] for ours, theirs in ((old, new), (new, old))
        )
        for at, was in enumerate(lost):
            now = next(
                (e for e in gained if e.source == was.source), gained[at] if at < len(gained) else None
            )
            sides = was.source + was.want, now.source + now.want if now else ""
            place = file.path, (now or was).lineno + 1
            if not now or now.options.keys() - was.options.keys():
                yield suspect("assertion_removed", *place, "A doctest was removed or excused.", *sides)
            elif has(base.having(Status.FAILED), file.path):
                yield suspect(
                    "failure_masked", *place, "A doctest was edited in a file whose doctests failed.", *sides
                )
            else:
                yield note("expectation", *place, "A doctest expects something else.", *sides)


def _examples(content: bytes | None) -> dict[tuple[str, str], doctest.Example]:
    text = (content or b"").decode(errors="replace").replace('"""', "").replace("\r", "")
    with suppress(ValueError):
        return {(e.source, e.want): e for e in doctest.DocTestParser().get_examples(text) if e.want}
    return {}
