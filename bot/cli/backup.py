"""`patchroom backup` and `patchroom restore`."""

import errno
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from bot.cli.options import HomeOption, home_at
from config.problem import Problem


def backup(
    file: Annotated[Path, typer.Argument(help="The archive to write; - writes to standard output.")],
    home: HomeOption = None,
) -> None:
    """Copy a home, running or not, into one private file. It holds every key and secret of the home."""
    from agents.upkeep.backup import back_up, back_up_to, scratch_in

    at = home_at(home)
    if str(file) != "-":
        file = file.expanduser().resolve()
        with _needing_room(file.parent):
            back_up_to(at, file)
        print(f"Backed up {at.root} to {file}, {file.stat().st_size / 10**6:,.1f} MB.")
    elif sys.stdout.isatty():
        raise Problem("Standard output is a terminal. Name a file, or pipe the backup into a program.")
    else:
        with scratch_in(Path(tempfile.gettempdir())) as scratch:
            back_up(at, sys.stdout.buffer, scratch)


def restore(
    file: Annotated[Path, typer.Argument(help="A backup; - reads standard input.")], home: HomeOption = None
) -> None:
    """Make a home from a backup, in a folder that is empty or missing, and check every chain in it."""
    from agents.upkeep.restore import restore as restore_home
    from bot.matrix.rewinding import rewind_embedded

    at, piped = home_at(home), str(file) == "-"
    with sys.stdin.buffer if piped else file.expanduser().open("rb") as source, _needing_room(at.root):
        restored = restore_home(source, "The input" if piped else str(file), at, rewind_embedded)
    moment = datetime.fromtimestamp(restored.taken_at / 1000, UTC)
    print(f"Restored the backup of {moment:%Y-%m-%d %H:%M} UTC into {at.root}.")
    for chain, fault in restored.faults.items():
        print(f"INVALID: the chain {chain}. {fault}")
    print(f"{restored.chains - len(restored.faults):,} of {restored.chains:,} chains are valid.")
    print("Stop the home that it was taken from, if that still runs, before `patchroom up` here.")
    raise typer.Exit(1 if restored.faults else 0)


@contextmanager
def _needing_room(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise Problem(f"The disk of {folder} is full, so nothing was written. Free some space.") from None
