"""A run's attempts, read from its records: which tier and rung each was on, and what came of it."""

from collections.abc import Sequence

from agents.facts import Method
from config.value import Value
from storage.evidence import Record


class Attempt(Value):
    """Only a coder's attempt has a number, a tier and a rung."""

    record: int
    method: str
    result: str
    number: int = 0
    tier: str = ""
    coder: str = ""
    rung: str = ""
    commit: str | None = None
    passes: tuple[str, ...] = ()
    fails: tuple[str, ...] = ()
    claim: str = ""


def attempts_in(records: Sequence[Record]) -> list[Attempt]:
    """In the order in which they began. A verdict is the result of the attempt that went to the verifier."""
    made: list[Attempt] = []
    claims: dict[int, str] = {}
    judged = None
    for record in records:
        payload = record.payload
        if record.kind == "claim" and payload.get("about") == "patch" and "attempt" in payload:
            claims[payload["attempt"]] = payload["summary"]
        elif record.kind == "attempt":
            known = {name: value for name, value in payload.items() if name in Attempt.model_fields and value}
            made.append(
                Attempt(record=record.number, claim=claims.get(payload.get("number", 0), ""), **known)
            )
            judged = len(made) - 1 if payload["result"] == "to the verifier" else judged
        elif record.kind == "patch" and payload["method"] in (Method.AUTOFIX, Method.REVERT):
            method, commit = payload["method"], payload["commit"]
            made.append(Attempt(record=record.number, method=method, commit=commit, result="to the verifier"))
            judged = len(made) - 1
        elif record.kind == "verdict" and judged is not None:
            passes = (*payload["fixed_tests"], *payload["acceptance_passed"])
            fails = (*payload["broken_tests"], *payload["acceptance_failed"])
            made[judged], judged = (
                made[judged].but(result=payload["verdict"], passes=passes, fails=fails),
                None,
            )
    # Those of a race are recorded as they finish.
    numbered = iter(sorted((each for each in made if each.number), key=lambda each: each.number))
    return [next(numbered) if each.number else each for each in made]
