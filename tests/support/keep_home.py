"""Makes this version's home in tests/storage/homes, which every later version must open.

    python -m tests.support.keep_home

Run it once for each release. Its accounts and keys are made here, for a homeserver that is then erased.
"""

import asyncio
import gzip
import logging
import re
import socket
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path

from agents.upkeep.backup import back_up_to
from config.home import Home
from tests.support.patchroom import broken_repo, good_fix, open_office
from tests.support.repos import git
from tests.support.synapse import own_synapse

HOMES = Path(__file__).parents[1] / "storage" / "homes"
SOURCE = "https://git.example.org/calc.git"


def source_at(folder):
    """Variables that lead git from the team's address to a folder."""
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{folder}.insteadOf",
        "GIT_CONFIG_VALUE_0": SOURCE,
    }


async def live_a_little(folder):
    """Leaves a merged card, a blocked one, a decision, a right, a setting, and a request for approval."""
    work, bare, home = broken_repo(folder / "work"), folder / "calc.git", Home(folder / "home")
    git(folder, "clone", "--bare", work, bare)
    async with (
        own_synapse(folder / "synapse") as synapse,
        open_office(
            synapse, home.root, model=True, matrix={"encrypt_rooms": True}, env=source_at(bare)
        ) as office,
    ):
        # Tracebacks are recorded, and those of the system's Python name no folder of a person's.
        room = await office.team("calc", SOURCE, 'gate="/usr/bin/python3 -m unittest"')
        await office.colleague(room, "bob", "maintainer")
        await room.ask("!decide Sizes are decimal")
        await room.ask("!set timeout 10m")
        await room.send("!fix")
        await office.owner.react(await room.expect("approval", card="calc-1"), "👍")
        await room.bundle("calc-1")
        await room.send("!check no-such-branch")
        await room.expect("blocked")
        office.model.script("fixer", good_fix())
        await room.send("!fix half(3) is 1, and should be 1.5")
        await room.expect("approval", nth=1)
        await office.dm.ask("!dispatch calc Document half\nafter: calc-3")
        await office.dm.ask("!watch 15m")
        await office.dm.ask("!rollup")
    return home


def main():
    logging.getLogger("nio").setLevel(logging.ERROR)
    file = HOMES / f"{version('patchroom')}.tar.gz"
    with tempfile.TemporaryDirectory() as folder:
        home = asyncio.run(live_a_little(Path(folder)))
        # Each fetch writes it anew.
        (home.workspace(1) / "repository.git" / "FETCH_HEAD").unlink()
        back_up_to(home, file)
    content = gzip.decompress(file.read_bytes())
    paths = {folder, sys.prefix, sys.base_prefix, str(Path.home()), str(Path.cwd())} - {"/usr", "/"}
    # A short name would turn up in some key by chance, so it must stand alone.
    local = [*map(re.escape, paths), rf"[\s@/]{re.escape(socket.gethostname())}(?<!localhost)[\s:>]"]
    if found := re.findall(f".{{0,60}}(?:{'|'.join(local)}).{{0,60}}".encode(), content):
        file.unlink()
        sys.exit(f"The home mentions this machine: {found[:5]}")
    print(f"{file}: {file.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
