"""`patchroom`, noting in the file that `STALLS` names each callback that holds the event loop for long."""

import asyncio
import os
import time
from pathlib import Path

from bot.cli.main import main

WORTH_NOTING = 0.01


def watch(notes):
    run = asyncio.Handle._run

    def timed(handle):
        began = time.perf_counter()
        run(handle)
        if (took := time.perf_counter() - began) > WORTH_NOTING:
            task = getattr(handle._callback, "__self__", handle)
            print(f"{took:.3f} {task!r:.300}", file=notes, flush=True)

    asyncio.Handle._run = timed


if __name__ == "__main__":
    with Path(os.environ["STALLS"]).open("a") as file:
        watch(file)
        main()
