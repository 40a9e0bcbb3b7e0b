"""Each member's turn in a run, and the jobs of the turns that are still open."""

from config.graph import Name
from config.value import Value
from storage.database import Tx, now
from storage.table import Table


class Step(Value):
    id: int = 0
    run: int
    member: Name
    outcome: str | None = None
    started_at: int
    ended_at: int | None = None


_table = Table("steps", Step)
add = _table.insert


def of_run(tx: Tx, run: int) -> list[Step]:
    return _table.select(tx, "run = ? ORDER BY id", run)


def open_in(tx: Tx, run: int) -> Step | None:
    return _table.first(tx, "run = ? AND ended_at IS NULL", run)


def close(tx: Tx, step: Step, outcome: str) -> None:
    _table.update(tx, step.id, outcome=outcome, ended_at=now())
    tx.execute("DELETE FROM jobs WHERE step = ?", (step.id,))


def claim_job(tx: Tx, step: int, job: str) -> str | None:
    """Stores the job's id, and returns its result if it already has one."""
    tx.execute("INSERT OR IGNORE INTO jobs (id, step) VALUES (?, ?)", (job, step))
    result: str | None = tx.value("SELECT result FROM jobs WHERE id = ?", job)
    return result


def finish_job(tx: Tx, job: str, result: str) -> None:
    tx.execute("UPDATE jobs SET result = ? WHERE id = ?", (result, job))
