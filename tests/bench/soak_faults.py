"""The soak's faults. Only processes that the soak started, and their children, are killed."""

import asyncio
import os
import random
import signal
from collections import Counter
from contextlib import suppress
from functools import partial

import psutil

from tests.support.faulty_proxy import Spoil

CODER_MARK = "soak-coder"
_LONGEST_PAUSE = 1.8
_LONGEST_RECOVERY = 30


class Faults:
    """The seed fixes what is tried and in which order. Where each fault lands is up to the machine."""

    def __init__(self, seed):
        self.met = Counter()
        self.done = False
        # People wait out an outage, so that their own client's retries are not what is tested.
        self.homeserver_up = asyncio.Lock()
        self._chance = random.Random(seed)

    def count(self, target, fault):
        self.met[f"{target}: {fault}"] += 1

    async def inflict(self, wanted, office, proxies):
        self._office = office
        weights = {self._kill_bots: 8, self._kill_worker: 5, self._kill_homeserver: 4}
        weights |= {partial(self._arm, proxies["homeserver"], spoil): 10 for spoil in Spoil}
        weights |= {partial(self._arm, proxies["model"], spoil): 6 for spoil in Spoil}
        coders = asyncio.create_task(self._kill_coders(random.Random(self._chance.random())))
        try:
            while self.met.total() < wanted:
                (fault,) = self._chance.choices(list(weights), list(weights.values()))
                await fault()
                await asyncio.sleep(self._chance.uniform(0, _LONGEST_PAUSE))
        finally:
            coders.cancel()
            self.done = True

    async def _arm(self, proxy, spoil):
        """A longer row of failures would only be waited out, by ever longer pauses."""
        if len(proxy.armed) < 3:
            proxy.armed.append(spoil)

    async def _kill_bots(self):
        await self._office.bots.kill()
        self.count("kill", "bots")
        await self._office.bots.start()
        await self._recovery()

    async def _kill_worker(self):
        if self._kill(self._children("agents.jobs.worker")):
            self.count("kill", "worker")
            await self._recovery()

    async def _kill_homeserver(self):
        synapse = self._office.synapse
        async with self.homeserver_up:
            os.kill(synapse.pid, signal.SIGKILL)
            synapse.stop()
            self.count("kill", "homeserver")
            await synapse.restart()

    async def _kill_coders(self, chance):
        """They live for a second or two, so they are looked out for. One in three is killed."""
        seen = set()
        while True:
            await asyncio.sleep(0.3)
            for coder in set(self._children(CODER_MARK)) - seen:
                seen.add(coder)
                if chance.random() < 1 / 3 and self._kill([coder]):
                    self.count("kill", "coder")

    async def _recovery(self):
        """Until the worker is at work again, so that on a slow machine runs still get somewhere."""
        model = self._office.model
        asked = len(model.requests)
        with suppress(TimeoutError):
            async with asyncio.timeout(self._chance.uniform(0, _LONGEST_RECOVERY)):
                while len(model.requests) == asked:
                    await asyncio.sleep(0.1)

    def _children(self, last_argument):
        found = []
        with suppress(psutil.Error):
            for child in psutil.Process(self._office.bots.process.pid).children(recursive=True):
                with suppress(psutil.Error):
                    if child.cmdline()[-1:] == [last_argument] and child.name().startswith("python"):
                        found.append(child)
        return found

    @staticmethod
    def _kill(processes):
        for process in processes:
            with suppress(psutil.Error):
                process.kill()
                return True
        return False
