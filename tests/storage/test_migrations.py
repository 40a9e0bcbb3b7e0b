import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from config.problem import Problem, Transient
from config.redaction import Redactor
from storage import database, marks
from storage.database import Database


@pytest.fixture
def upgrade(tmp_path, monkeypatch):
    """Adds scripts to a Patchroom that has none, and opens the database."""
    monkeypatch.setattr(database, "_MIGRATIONS", tmp_path)

    def upgrade(scripts):
        for name, sql in scripts.items():
            (tmp_path / f"{name}.sql").write_text(sql)
        Database(tmp_path / "db", Redactor([])).close()

    return upgrade


def stored(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as db:
        return db.execute("SELECT user_version, n FROM pragma_user_version, counts").fetchall()


def test_a_migration_that_fails_is_undone_whole_and_runs_again_when_mended(upgrade, tmp_path):
    first = "CREATE TABLE counts (n); INSERT INTO counts VALUES (1); -- No line break follows."
    with pytest.raises(Problem, match=r"002_more\.sql: no such table: absent"):
        upgrade({"001_start": first, "002_more": "UPDATE counts SET n = n + 1; DELETE FROM absent;"})
    assert stored(tmp_path) == [(1, 1)]
    upgrade({"002_more": "UPDATE counts SET n = n + 1;"})
    assert stored(tmp_path) == [(2, 2)]


def test_processes_that_start_together_migrate_once(upgrade, tmp_path):
    upgrade({"001_start": "CREATE TABLE counts (n); INSERT INTO counts VALUES (1);"})
    (tmp_path / "002_more.sql").write_text("UPDATE counts SET n = n + 1;")
    with ThreadPoolExecutor(8) as starts:
        list(starts.map(upgrade, [{}] * 8))
    assert stored(tmp_path) == [(2, 2)]


@pytest.mark.parametrize("second", ["001_twin", "003_gap"])
def test_numbers_neither_repeat_nor_skip(upgrade, second):
    with pytest.raises(AssertionError, match="numbered"):
        upgrade({"001_start": "", second: ""})


async def test_a_full_database_undoes_the_whole_transaction_and_is_no_fault_of_the_work(tmp_path):
    def work(tx):
        marks.put(tx, "handled", "yes")
        assert tx.attempt(lambda: marks.put(tx, "large", "x" * 10**6)) is None

    with closing(Database(tmp_path / "db", Redactor([]))) as db:
        await db.write(lambda tx: tx.value("PRAGMA max_page_count = 1"))
        with pytest.raises(Transient, match="disk is full"):
            await db.write(work)
        assert await db.read(marks.get, "handled") is None
        await db.write(lambda tx: tx.value("PRAGMA max_page_count = 100000"))
        await db.write(work)
