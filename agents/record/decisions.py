"""A team's decision log. Its entries are records of the team's chain, so they are append-only too."""

from config.problem import Problem
from config.value import Value
from storage import evidence, teams
from storage.database import Tx

_KIND = "decision"


class Decision(Value):
    number: int
    by: str
    at: int
    decision: str
    evidence: str
    open_question: str
    reverses: int | None


def add(
    tx: Tx,
    team: int,
    actor: str,
    decision: str,
    grounds: str = "",
    question: str = "",
    reverses: int | None = None,
) -> int:
    """Returns the entry's number."""
    lasts = (evidence.last(tx, chain, _KIND) for chain in reversed(_chains(tx, team)))
    number: int = next((last.payload["number"] for last in lasts if last), 0) + 1
    if reverses is not None and not 0 < reverses < number:
        raise Problem(f"There is no decision {reverses} to reverse. See !decisions.")
    entry = {"decision": decision, "evidence": grounds, "open_question": question, "reverses": reverses}
    evidence.for_team(tx, team, actor, _KIND, {"number": number, **entry})
    return number


def log_of(tx: Tx, team: int) -> list[Decision]:
    records = (record for chain in _chains(tx, team) for record in evidence.of_kind(tx, chain, _KIND))
    return [Decision(by=record.actor, at=record.at, **record.payload) for record in records]


def _chains(tx: Tx, team: int) -> list[str]:
    """A team that is spun up again, by the same name on the same repository, goes on with the old log."""
    return [evidence.team_chain(namesake.id) for namesake in teams.namesakes(tx, teams.get(tx, team))]
