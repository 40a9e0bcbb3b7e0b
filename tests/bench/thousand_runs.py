"""Memory over 1,000 runs from `!fix` to the summary, on ten teams in encrypted rooms, with a gate of `true`.

Growth is from after the first fifth of the runs, when caches are full, to the end.

Usage: python -m tests.bench.thousand_runs [RUNS]
"""

import asyncio
import itertools
import sys

import psutil

from tests.bench.stage import on_synapse
from tests.bench.table import at_most, show
from tests.support.model import finish, write
from tests.support.patchroom import calc_repo, open_office

TEAMS = 10
# What counts as flat, in percent.
MOST_GROWTH = 5


def fixer():
    numbers = itertools.count()

    def reply(asked):
        if any(message["role"] == "assistant" for message in asked.messages):
            return finish("Renew the note")
        return write("NOTES.md", f"Note {next(numbers)}\n")

    return reply


async def one_run(room, card):
    await room.send("!fix Renew the note")
    await room.person.react(await room.expect("approval", card=card), "👍")
    await room.expect("summary", card=card, nth=1)


def megabytes(bots):
    chat = psutil.Process(bots.process.pid)
    (worker,) = (child for child in chat.children() if "agents.jobs.worker" in child.cmdline())
    return {"chat process": chat.memory_info().rss / 1e6, "worker": worker.memory_info().rss / 1e6}


@on_synapse
async def measure(synapse, folder, runs=1000):
    async with open_office(synapse, folder / "home", model=True, matrix={"encrypt_rooms": True}) as office:
        office.model.always("fixer", fixer())
        rooms = [await office.team(f"t{n}", calc_repo(folder / f"t{n}"), "gate=true") for n in range(TEAMS)]
        samples = []
        for number in range(1, runs // TEAMS + 1):
            await asyncio.gather(*(one_run(room, f"t{n}-{number}") for n, room in enumerate(rooms)))
            office.owner.seen.clear()
            office.model.requests.clear()
            samples.append(megabytes(office.bots))
            print(number * TEAMS, samples[-1], file=sys.stderr)
    early, late = samples[len(samples) // 5], samples[-1]
    what = f"Growth of the {{}} over {runs:,} runs ({{:.0f}} to {{:.0f}} MB)"
    return [
        at_most(what.format(who, then, late[who]), 100 * (late[who] / then - 1), MOST_GROWTH, "%", 1)
        for who, then in early.items()
    ]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
