"""Makes a home from a backup. Until the whole of it has been read and checked, the home is not touched."""

import asyncio
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agents.upkeep import archive
from agents.upkeep.backup import DRAFT
from agents.workspace.folder import erase
from config.home import Home
from config.lock import locked
from config.problem import Problem
from config.redaction import Redactor
from config.value import Value
from storage import marks, upkeep
from storage.database import Database, Tx
from storage.upkeep import RESTORED


class Restored(Value):
    taken_at: int
    chains: int
    faults: dict[str, str]


def restore(source: BinaryIO, name: str, home: Home, prepare: Callable[[Home, int], None]) -> Restored:
    """`prepare` gets the unpacked home and the backup's time, before the home is put in its place."""
    with _vacant(home), tempfile.TemporaryDirectory(dir=home.root, prefix=DRAFT) as folder:
        draft = Home(Path(folder))
        taken_at = archive.unpack(source, name, draft.root).taken_at
        if not draft.database.is_file():
            raise Problem(f"{name} holds no record, so nothing was restored. Use another backup.")
        with closing(Database(draft.database, Redactor([]))) as db:
            faults = asyncio.run(db.write(_take_over, name, taken_at))
        prepare(draft, taken_at)
        os.sync()
        # A mounted volume may belong to someone else. What is moved into it is private anyway.
        with suppress(PermissionError):
            home.root.chmod(0o700)
        for path in draft.root.iterdir():
            path.rename(home.root / path.name)
    return Restored(
        taken_at=taken_at,
        chains=len(faults),
        faults={chain: fault for chain, fault in faults.items() if fault},
    )


def _take_over(tx: Tx, name: str, taken_at: int) -> dict[str, str | None]:
    if damage := upkeep.damage(tx):
        raise Problem(f"The record in {name} is damaged ({damage}), so nothing was restored.")
    # Any of them may have been revoked since.
    upkeep.end_sign_ins(tx)
    # A home that is backed up before it has caught up still has the earlier gap to close.
    marks.put(tx, RESTORED, marks.get(tx, RESTORED) or str(taken_at))
    return dict(upkeep.chain_faults(tx))


@contextmanager
def _vacant(home: Home) -> Iterator[None]:
    """Holds the home's lock. After a failure, what was made for it is gone again."""
    missing = [folder for folder in (home.root, *home.root.parents) if not folder.exists()]
    had_lock = home.lock.exists()
    with locked(home):
        try:
            drafts = {*home.root.glob(f"{DRAFT}*")}
            if others := {*home.root.iterdir()} - {home.lock, home.root / "lost+found", *drafts}:
                raise Problem(
                    f"{home.root} already holds {min(others).name}, and a restore overwrites nothing. "
                    "Move that folder aside, or pass an empty one as --home."
                )
            for draft in drafts:
                erase(draft)
            yield
        except BaseException:
            if not had_lock:
                home.lock.unlink()
            with suppress(OSError):
                for folder in missing:
                    folder.rmdir()
            raise
