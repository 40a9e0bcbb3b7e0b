"""`patchroom up`."""

import asyncio
import os
import signal
import threading
from collections.abc import Coroutine
from contextlib import suppress
from functools import partial
from typing import Any

from bot.cli.options import HomeOption, home_at
from config.home import Home

_SLOW_START = 10
_LONGEST_STOP = 9


def up(home: HomeOption = None) -> None:
    """Run the bots, until Ctrl-C or SIGTERM."""
    until_stopped(_serve(home_at(home)))


def until_stopped(main: Coroutine[Any, Any, None]) -> None:
    """The first signal cancels it. Later ones are ignored, so that it can put things away."""

    def stop(task: asyncio.Task[None]) -> None:
        if not task.cancelling():
            task.cancel()
            # Whatever still hangs by then, such as a name look-up, is as safe to leave as after `kill -9`.
            deadline = threading.Timer(_LONGEST_STOP, os._exit, [0])
            deadline.daemon = True
            deadline.start()

    async def guarded() -> None:
        task = asyncio.create_task(main)
        under_nohup = signal.getsignal(signal.SIGHUP) is signal.SIG_IGN
        for number in (signal.SIGINT, signal.SIGTERM, *([] if under_nohup else [signal.SIGHUP])):
            asyncio.get_running_loop().add_signal_handler(number, stop, task)
        with suppress(asyncio.CancelledError):
            await task

    asyncio.run(guarded())


async def _serve(home: Home) -> None:
    from bot.running import running
    from config.accounts import Account
    from config.settings import load_settings, write_first_settings

    write_first_settings(home)
    settings = load_settings(home)
    slow = partial(print, f"Still starting. {home.log} or `patchroom doctor` can say why.", flush=True)
    reminder = asyncio.get_running_loop().call_later(3 * _SLOW_START, slow)
    async with running(home, settings) as patchroom:
        reminder.cancel()
        print(f"Settings: {home.settings}\nModel: {settings.model or 'none'}")
        print(f"Proofs are signed with the key {patchroom.public_key}")
        if embedded := patchroom.embedded:
            # Only once on the screen, because a service's output is kept in logs.
            kept = f"is owner_password in {embedded.owner_file}"
            public_url = settings.matrix.public_url
            where = "" if public_url else " on this machine"
            print(f"Sign in with any Matrix client{where}, and accept the manager's invitation:")
            print(f"  homeserver  {public_url or embedded.url}\n  user        {embedded.owner.user_id}")
            print(f"  password    {embedded.owner.password if embedded.first_start else kept}")
        try:
            await asyncio.wait_for(patchroom.ready(), _SLOW_START)
        except TimeoutError:
            print("The homeserver isn't answering. Still trying; `patchroom doctor` can say why.", flush=True)
            await patchroom.ready()
        print(
            f"ready: {patchroom.bots[Account.MANAGER]} takes orders from {', '.join(patchroom.owners)}",
            flush=True,
        )
        await asyncio.Future()
