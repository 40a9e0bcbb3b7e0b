"""Kills the bots at many random points of whole runs, in encrypted rooms.

Usage: python -m tests.bench.kills [KILLS] [SEED]
"""

import sys

from tests.bench.stage import on_synapse
from tests.bench.table import Row, show
from tests.support.crashes import survive_kills
from tests.support.patchroom import open_office


@on_synapse
async def measure(synapse, folder, kills=150, seed=2):
    async with open_office(synapse, folder / "home", matrix={"encrypt_rooms": True}) as office:
        runs = await survive_kills(office, folder, kills, seed)
    return [
        Row(f"{kills} kills or more over {runs} runs", "one merge each, no doubled message, valid chains")
    ]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
