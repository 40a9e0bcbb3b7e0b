"""What a piece of work is about, as `config.log.about` takes it."""

from hashlib import sha256

from storage import traces
from storage.database import Tx


def of_run(tx: Tx, run: int) -> dict[str, str]:
    team, card, trace, step = traces.whose(tx, run)
    return {"team": team, "card": card, "trace": trace, "span": span_id(trace, step)}


def of_team(tx: Tx, team: int | None) -> dict[str, str]:
    return {"team": traces.team_name(tx, team)} if team else {}


def span_id(trace: str, step: int | None = None) -> str:
    """Of a step, or of the whole run. It is computed, so that any process in any life finds the same."""
    return sha256(f"{trace} {step or 'run'}".encode()).hexdigest()[:16]
