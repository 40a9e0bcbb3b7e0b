import os
import time
from contextlib import closing

from agents.messages.post import in_room, in_thread, live_card_marker, post
from agents.messages.rooms import Notice
from agents.upkeep import files
from agents.upkeep.pruning import prune_rows
from agents.workspace.locks import try_lock
from config.accounts import Account
from config.home import Home
from config.redaction import Redactor
from storage import inbox, outbox, runs, teams
from storage.database import Database, now
from storage.outbox import LetterState
from storage.runs import RunState
from storage.teams import TeamState
from tests.support.record import add_run, add_team, transaction


async def test_old_rows_go_unless_a_reply_a_run_or_a_repeat_can_still_need_them(tmp_path):
    with transaction(tmp_path / "db") as tx:
        team, closed = add_team(tx), add_team(tx, "old")
        teams.update(tx, closed.id, state=TeamState.CLOSED)
        live, ended = add_run(tx, team), add_run(tx, team)
        runs.move(tx, ended, RunState.CANCELLED)
        room, said = in_room(team.id, Account.ADMIN), Notice(text="Said")
        for number in range(1200):
            post(tx, room, said)
            inbox.add(tx, "matrix", f"old {number}", "{}")
        inbox.mark_handled(tx, *range(1, 1200))
        for marker in ("approval-1", "welcome-@bob:example.org", "trouble-1", "answered"):
            post(tx, room, said, marker=marker)
        post(tx, in_room(closed.id, Account.ADMIN), said, marker="approval-2")
        for run in (live, ended):
            post(tx, in_thread(run, Account.LEAD), said, run=run, marker=f"handoff{run.id}")
        for letter in [*outbox.waiting_for(tx, room.place), outbox.marked(tx, "approval-2")]:
            outbox.settle(tx, letter, LetterState.SENT, "!room", f"${letter.id}")
        post(tx, room.but(target="answered"), said, marker="unsent")
        for table, column in (("inbox", "at"), ("outbox", "created_at")):
            tx.execute(f"UPDATE {table} SET {column} = 0")
        inbox.add(tx, "matrix", "recent", "{}")
        inbox.mark_handled(tx, 1201)
        records = tx.value("SELECT count(*) FROM evidence")

    with closing(Database(tmp_path / "db", Redactor([]))) as db:
        await prune_rows(db, now() - files.UNUSED_FOR * 1000)

    with transaction(tmp_path / "db") as tx:
        assert {key for (key,) in tx.execute("SELECT key FROM inbox")} == {"old 1199", "recent"}
        left = {marker for (marker,) in tx.execute("SELECT marker FROM outbox WHERE place LIKE 'team:%'")}
        threads = {live_card_marker(run.id) for run in (live, ended)}
        assert left == {*threads, "approval-1", "welcome-@bob:example.org", "handoff1", "answered", "unsent"}
        assert tx.value("SELECT count(*) FROM evidence") == records


def test_files_go_when_long_unused_and_never_while_a_job_holds_them(tmp_path):
    home, long_ago = Home(tmp_path), (time.time() - files.UNUSED_FOR - 1,) * 2
    gone = ["1/trees/left", "1/environments/old", "1/cache/search/1.a", "1/repository.git/index-x"]
    held = ["1/trees/held", "1/environments/held"]
    old = [
        *gone,
        *held,
        "1/cache/search/lock",
        "2/cache/search/lock",
        "2/cache/search/1.a",
        "1/repository.git/objects",
    ]
    fresh = ["1/trees/new", "1/environments/new", "1/repository.git.lock", "2/cache/search/2.a"]
    for name in old + fresh:
        (path := tmp_path / "teams" / name).parent.mkdir(parents=True, exist_ok=True)
        path.touch() if "search" in name or name.endswith("lock") else path.mkdir()
        os.utime(path, long_ago if name in old else None)
    home.log.write_bytes(bytes(files.LARGEST_LOG + 1))

    with try_lock(tmp_path / "teams" / held[0]), try_lock(tmp_path / "teams" / held[1], shared=True):
        files.sweep_files(home)

    assert [name for name in old + fresh if not (tmp_path / "teams" / name).exists()] == gone
    assert {path.name for path in (tmp_path / "teams/1/trees").iterdir()} == {"held", "new"}
    assert [path.name for path in tmp_path.glob("*.log*")] == ["patchroom.log.1"]
