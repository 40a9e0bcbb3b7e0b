"""Jobs that do as a test directs. Workers import this module, so it stays light."""

import asyncio
import os
from pathlib import Path

from agents.jobs.channel import Remark, Usage
from agents.jobs.job import Job, Site
from agents.workspace.recipe import Recipe
from config.log import subject
from config.problem import Problem, Transient
from config.value import Value

REQUEST = Usage(requests=1, tokens=100, micro_usd=7)


class Heavy(Job):
    heavy = True
    remote = True


class Wait(Heavy):
    seconds: float
    commit: str = ""

    async def run(self, site: Site) -> int:
        await asyncio.sleep(self.seconds)
        return os.getpid()


class Glance(Wait):
    heavy = False


class Ask(Heavy):
    """Asks all its questions at once."""

    questions: tuple[str, ...]

    async def run(self, site: Site) -> list[str]:
        asking = (site.channel.ask("echo", question) for question in self.questions)
        return list(map(str, await asyncio.gather(*asking, return_exceptions=True)))


class Fail(Heavy):
    how: str

    async def run(self, site: Site) -> None:
        raise {"passing": Transient("Later.", 12), "lasting": Problem("No."), "fault": KeyError("x")}[
            self.how
        ]


class Look(Heavy):
    """Gives all that its worker was told."""

    recipe: Recipe = Recipe()
    text: str = ""

    async def run(self, site: Site) -> dict[str, object]:
        site.channel.progress(self.text[:100])
        return {"subject": subject(), "secrets": site.settings.secrets(), "text": self.text}


class LookAsModel(Look):
    spends = True


class Shell(Heavy):
    """Runs a command in a tree, and commits what it changed."""

    commit: str
    command: str

    async def run(self, site: Site) -> tuple[str, str | None]:
        async with site.workspace.tree(self.commit, Recipe()) as tree:
            return (await tree.run(self.command)).output, await tree.commit("Run a command")


class Spent(Value):
    pid: int
    requests: int
    remarks: tuple[str, ...]


class Spend(Heavy):
    """Makes model requests, each of which lasts until the file `answer-N` is in `cues`. It leaves files
    there in turn, so a test can pace it even while the bots are away."""

    spends = True

    cues: Path
    requests: int
    remarks: tuple[Remark, ...] = ()

    async def run(self, site: Site) -> Spent:
        made, heard = 0, list(self.remarks)
        while made < self.requests and await site.channel.may_spend():
            made += 1
            site.channel.progress(f"request {made}")
            (self.cues / f"asked-{made}-by-{os.getpid()}").touch()
            try:
                while not (self.cues / f"answer-{made}").exists():
                    await asyncio.sleep(0.02)
            except asyncio.CancelledError:
                (self.cues / "stopped").touch()
                raise
            finally:
                site.channel.spent(REQUEST)
            (self.cues / f"spent-{made}").touch()
        heard += site.channel.remarks()
        return Spent(pid=os.getpid(), requests=made, remarks=tuple(remark.text for remark in heard))
