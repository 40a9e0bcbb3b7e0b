"""What the benchmarks of a running Patchroom start from."""

import asyncio
import logging
import tempfile
from pathlib import Path

from tests.support.synapse import own_synapse


def peak_megabytes(pid):
    status = Path(f"/proc/{pid}/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 1000


def on_synapse(benchmark):
    """Makes a plain function of one that takes a new homeserver and an empty folder."""

    async def staged(*arguments):
        logging.getLogger("nio").setLevel(logging.ERROR)
        with tempfile.TemporaryDirectory() as name:
            async with own_synapse(Path(name, "synapse")) as synapse:
                return await benchmark(synapse, Path(name), *arguments)

    return lambda *arguments: asyncio.run(staged(*arguments))
