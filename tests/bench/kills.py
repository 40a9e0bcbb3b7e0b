"""Kills the bots at many random points of whole runs, in encrypted rooms.

Usage: python -m tests.bench.kills [KILLS] [SEED]
"""

import asyncio
import sys
import tempfile
from pathlib import Path

from tests.support.crashes import survive_kills
from tests.support.patchroom import open_office
from tests.support.synapse import own_synapse


async def main(kills=150, seed=2):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        async with (
            own_synapse(folder / "synapse") as synapse,
            open_office(synapse, folder / "home", matrix={"encrypt_rooms": True}) as office,
        ):
            runs = await survive_kills(office, folder, kills, seed)
    print(f"{kills} kills or more over {runs} runs: one merge each, no doubled message, valid chains")


if __name__ == "__main__":
    asyncio.run(main(*map(int, sys.argv[1:])))
