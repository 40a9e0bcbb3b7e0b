"""Kills the bots at random points of whole runs, and checks what people saw."""

import asyncio
import json
import random
from collections import Counter

from agents.record.verify import verify
from tests.support.patchroom import CALC, calc_repo
from tests.support.repos import commit, git


async def survive_kills(office, folder, kills, seed):
    """Returns how many runs it took to place that many kills."""
    chance, repo = random.Random(seed), calc_repo(folder / "calc")
    room = await office.team("calc", repo)
    runs = 0
    while kills > 0:
        runs += 1
        broken = commit(repo, {"calc.py": CALC.replace("a + b", f"a - b - {runs}")}, f"Break add, {runs}")
        card = f"calc-{runs}"
        work = asyncio.create_task(_have_fixed(office, room, card))
        longest = 0.1
        while not (await asyncio.wait([work], timeout=chance.uniform(0, longest)))[0]:
            heard = len(office.owner.seen)
            await office.bots.kill()
            kills -= 1
            await office.bots.start()
            # Lives grow until the run gets somewhere, so that kills are dense on any machine.
            longest = 0.1 if len(office.owner.seen) > heard else longest * 1.7
        bundle = work.result()
        assert git(repo, "rev-list", "--count", f"{broken}..main") == "1"
        assert (repo / "calc.py").read_text() == CALC
        assert Counter(record["kind"] for record in bundle["evidence"])["merge"] == 1
        assert verify(json.dumps(bundle).encode(), []).valid
        await room.ask(f"!status {card}")
        kinds = Counter(seen.meta["kind"] for seen in room.messages if seen.meta["card"] == card)
        assert kinds == {"run": 1, "handoff": 4, "approval": 1, "summary": 2}, kinds
    return runs


async def _have_fixed(office, room, card):
    await room.send("!fix")
    await office.owner.react(await room.expect("approval", card=card), "👍")
    return await room.bundle(card)
