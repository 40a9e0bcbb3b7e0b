import sqlite3
from contextlib import closing

import pytest

from config.problem import Problem
from config.redaction import Redactor
from storage import chain, evidence, marks, runbooks, runs
from storage.database import Database
from storage.runbooks import Meaning, Runbook
from storage.runs import RunState
from tests.support.record import add_run, add_team, transaction


async def test_a_transaction_that_raises_leaves_nothing(tmp_path):
    def half(tx):
        marks.put(tx, "a", "1")
        raise ValueError

    with closing(Database(tmp_path / "db", Redactor([]))) as db:
        with pytest.raises(ValueError):
            await db.write(half)
        await db.write(lambda tx: (tx.attempt(lambda: half(tx)), marks.put(tx, "b", "2")))
        assert [await db.read(marks.get, name) for name in "ab"] == [None, "2"]


def test_a_newer_database_is_refused(tmp_path):
    with closing(sqlite3.connect(tmp_path / "db")) as other:
        other.execute("PRAGMA user_version = 999")
    with pytest.raises(Problem, match="newer Patchroom"):
        Database(tmp_path / "db", Redactor([]))


@pytest.mark.parametrize(
    "change",
    [
        "UPDATE evidence SET actor = 'eve'",
        "DELETE FROM evidence",
        "REPLACE INTO evidence SELECT * FROM evidence",
    ],
)
def test_evidence_refuses_changes_from_any_connection(tmp_path, change):
    with transaction(tmp_path / "db") as tx:
        evidence.for_team(tx, 1, "admin", "note", {})
    with (
        closing(sqlite3.connect(tmp_path / "db")) as other,
        pytest.raises(sqlite3.IntegrityError, match="append"),
    ):
        other.execute(change)


def test_secrets_are_redacted_before_they_are_hashed(tmp_path):
    with transaction(tmp_path / "db", ["correct-horse-battery"]) as tx:
        evidence.for_team(tx, 1, "admin", "note", {"said": ["it is correct-horse-battery"], "seconds": 0.1})
        (record,) = evidence.whole(tx, "team:1")
    assert "correct-horse" not in record.model_dump_json()
    assert chain.first_fault([dict(record)]) is None


def test_a_final_state_never_changes_and_none_is_skipped(tmp_path):
    with transaction(tmp_path / "db") as tx:
        run = add_run(tx, add_team(tx))
        with pytest.raises(ValueError, match="can't go"):
            runs.move(tx, run, RunState.SUCCEEDED)
        runs.move(tx, run, RunState.CANCELLED)
        with pytest.raises(sqlite3.IntegrityError, match="final"):
            runs.move(tx, run, RunState.DISPATCHED)


def test_runbooks_are_found_by_words_and_by_meaning_within_their_repository(tmp_path):
    with transaction(tmp_path / "db") as tx:

        def write(source, title, vector):
            runbook = runbooks.add(
                tx, Runbook(source=source, card="a-1", title=title, text="", merged=True, paths=())
            )
            runbooks.add_meaning(tx, runbook, Meaning(model="m", vector=vector))

        def find(text, vector=None):
            meaning = Meaning(model="m", vector=vector) if vector else None
            return [found.title for found in runbooks.nearest(tx, "api", text, meaning, 1)]

        write("api", "Rounding of sizes", (1, 1, -1))
        write("api", "Login hangs", (-1, -1, 1))
        write("secret", "Rounding of wages", (1, 1, -1))
        assert find('rounded "wages" AND (NOT') == ["Rounding of sizes"]
        assert find("can't sign in") == []
        assert find("can't sign in", (-0.2, -0.9, 0.3)) == ["Login hangs"]
