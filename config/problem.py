"""Failures that a person can act on."""

import logging
import secrets
from collections.abc import Iterable
from difflib import get_close_matches


class Problem(Exception):
    """Says what is wrong and what to do about it. The text is shown as it is, with no traceback."""


class Transient(Problem):
    """May pass by itself, so the same call is worth making again later."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


def as_problem(error: Exception) -> Problem:
    """A fault of ours is logged whole, and shown as a reference to that entry."""
    if isinstance(error, Problem):
        return error
    reference = secrets.token_hex(4)
    logging.getLogger("patchroom").error(
        "fault %s", reference, exc_info=error, extra={"reference": reference}
    )
    if isinstance(error, OSError) and error.strerror:
        return Problem(f"The machine reported: {error.strerror}. Look for {reference} in patchroom.log.")
    return Problem(f"Patchroom hit a fault of its own. Look for {reference} in patchroom.log, and report it.")


def did_you_mean(word: str, choices: Iterable[str], prefix: str = "") -> str:
    """A sentence, with a leading space, that names the nearest choice; empty if none is near."""
    nearest = get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {prefix}{nearest[0]}?" if nearest else ""
