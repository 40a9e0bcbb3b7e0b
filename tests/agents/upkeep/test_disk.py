import asyncio
from contextlib import closing

from agents.upkeep import space
from agents.upkeep.disk import Disk
from config.home import Home
from config.redaction import Redactor
from storage import marks, outbox
from storage.database import Database
from tests.support.record import add_team, transaction


async def test_what_work_found_on_a_full_disk_is_neither_stored_nor_remembered(tmp_path, monkeypatch):
    """The disk fills between two looks, which the walk on a real small disk can't arrange."""
    home, free, found = Home(tmp_path), [10**12], iter(["red for want of room", "green"])
    monkeypatch.setattr(space, "free_in", lambda _: free[0])
    remembered = home.workspace(1) / "cache/gates/tree.json"
    remembered.parent.mkdir(parents=True)
    with transaction(home.database) as tx:
        add_team(tx)

    async def work():
        if (result := next(found)) != "green":
            free[0] = 0
            remembered.write_text(result)
        await db.write(marks.put, result, str(remembered.exists()))

    with closing(Database(home.database, Redactor([]))) as db, db.watch("outbox") as told:
        guard = Disk(home)
        watching, working = asyncio.create_task(guard.watch(db)), asyncio.create_task(guard.while_roomy(work))
        await told.changed()
        assert not working.done()
        free[0] = 10**12
        await working
        watching.cancel()
        await asyncio.wait([watching])
        assert [await db.read(marks.get, name) for name in ("red for want of room", "green")] == [
            None,
            "False",
        ]
        letters = await db.read(outbox.waiting_for, "person:@ada:example.org")
    assert [letter.type for letter in letters if letter.lane.startswith("person")] == ["Trouble", "Notice"]
