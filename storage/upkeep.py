"""Questions about the whole record, for backups and the watch on the disk."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing
from itertools import groupby
from pathlib import Path

from storage import chain
from storage.database import Tx

RESTORED = "restored"
"""A mark that holds the backup's time, until the bots have caught up with what happened after it."""


def snapshot(database: Path, copy: Path) -> int:
    """Copies any SQLite file as it is at one moment, beside its writers. Returns its schema version."""
    with (
        closing(sqlite3.connect(f"{database.absolute().as_uri()}?mode=rw", uri=True, timeout=30)) as source,
        closing(sqlite3.connect(copy)) as target,
    ):
        source.backup(target)
        return int(target.execute("PRAGMA user_version").fetchone()[0])


def damage(tx: Tx) -> str | None:
    found: str = tx.value("PRAGMA quick_check(1)")
    return None if found == "ok" else found


def chain_faults(tx: Tx) -> Iterator[tuple[str, str | None]]:
    """Every chain's name, and its first fault if it has one."""
    rows = tx.execute("SELECT * FROM evidence ORDER BY chain, number")
    for name, records in groupby(rows, lambda row: row["chain"]):
        yield name, chain.first_fault(records)


def end_sign_ins(tx: Tx) -> None:
    tx.execute("DELETE FROM credentials WHERE run IS NULL")


def teams_with_work(tx: Tx) -> list[int]:
    """The open teams that have a step or an errand to do."""
    query = """
        SELECT id FROM teams WHERE state = 'open' AND id IN (
            SELECT team FROM runs WHERE ended_at IS NULL AND (wait IS NULL OR wake_at IS NOT NULL)
            UNION SELECT team FROM errands)
    """
    return [id for (id,) in tx.execute(query)]
