"""Bots whose gates and coders run on Temporal workers."""

import asyncio
import sqlite3
import threading
from contextlib import ExitStack, closing

from temporalio.client import Client

from tests.support.model import finish, write
from tests.support.patchroom import PATIENCE, open_office
from tests.support.pools import until
from tests.support.repos import commit, git, make_repo
from tests.support.temporal import Worker

CARDS = 20


async def test_twenty_cards_merge_once_each_through_a_killed_worker_and_a_restart(
    synapse, temporal, tmp_path
):
    """One card is a coder's, which the model holds up at the worst moments. The rest are branches."""
    repo = make_repo(tmp_path / "notes", {"README.md": "# notes\n"})
    for number in range(2, CARDS + 1):
        git(repo, "switch", "--quiet", "-c", f"note-{number}", "main")
        commit(repo, {f"{number}.md": f"Note {number}\n"}, f"Add note {number}")
    git(repo, "switch", "--quiet", "main")
    jobs, restarted = temporal.jobs(heartbeat="8s"), threading.Event()

    def held_up(_):
        restarted.wait(PATIENCE)
        return write("1.md", "Note 1\n")

    with ExitStack() as stack:
        stack.callback(restarted.set)
        started = [stack.enter_context(Worker(tmp_path / name, jobs, "--jobs", "3")) for name in ("a", "b")]
        workers = {worker.ready().pid: worker for worker in started}
        async with open_office(synapse, tmp_path / "home", model=True, jobs=jobs) as office:

            def stored(query):
                with closing(sqlite3.connect(office.bots.home / "patchroom.db")) as database:
                    return database.execute(query).fetchall()

            office.model.script("fixer", held_up, held_up, finish("Add note 1"))
            room = await office.team("notes", repo, 'gate="test -f README.md"')
            await room.send("!fix Note 1 is missing")
            await until(lambda: office.model.asked("fixer"))
            for number in range(2, CARDS + 1):
                await room.send(f"!check note-{number}")

            ((coding,),) = stored("SELECT id FROM postings WHERE id LIKE '%-Code-%'")
            described = await (await Client.connect(temporal.address)).get_workflow_handle(coding).describe()
            identity = described.raw_description.pending_activities[0].last_worker_identity
            workers[int(identity.partition("@")[0])].kill()
            await until(lambda: len(office.model.asked("fixer")) == 2)
            await office.bots.kill()
            restarted.set()
            await office.bots.start()

            async def see_merged(card):
                await room.send("approve", (await room.expect("approval", card=card)).thread)
                await room.expect("summary", card=card)

            await asyncio.gather(*(see_merged(f"notes-{number}") for number in range(1, CARDS + 1)))
            await until(lambda: not stored("SELECT id FROM postings"))

            assert stored("SELECT state, count(*) FROM runs GROUP BY state") == [("succeeded", CARDS)]
            merges = stored("SELECT count(*), count(DISTINCT chain) FROM evidence WHERE kind = 'merge'")
            assert merges == [(CARDS, CARDS)]
            # The coder began again for its lost worker, but not for the restart.
            assert len(office.model.asked("fixer")) == 3
            answered = (
                sum(len(office.model.asked(role)) for role in ("lead", "locator", "fixer", "verifier")) - 1
            )
            assert stored("SELECT sum(requests) FROM spending") == [(answered,)]
            assert not list(office.bots.home.glob("teams/*/trees"))

    added = git(repo, "log", "--first-parent", "-m", "--format=", "--name-only", "main").split()
    assert sorted(added) == sorted(["README.md", *(f"{number}.md" for number in range(1, CARDS + 1))])
    assert int(git(repo, "rev-list", "--count", "--first-parent", "main")) == CARDS + 1
    for worker in started:
        assert " fault " not in worker.log, worker.log
