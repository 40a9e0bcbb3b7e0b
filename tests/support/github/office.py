"""Running bots with one team on the stand-in."""

import asyncio
from contextlib import asynccontextmanager

from bot.demo.ports import free_port
from tests.support.github.server import GitHub
from tests.support.patchroom import PATIENCE, calc_repo, open_office

SECRET = "hook-secret"


@asynccontextmanager
async def github_office(synapse, folder, *, app=False, webhook=False, poll="1s", **options):
    """The office gains `github`, and the project `acme/calc` as `project`. No team is made yet."""
    with GitHub(folder / "github") as github:
        signed_in = github.app_settings() if app else None
        settings = {"api_url": github.url, "poll": poll} | (
            {"app_id": signed_in.app_id, "private_key_file": str(signed_in.private_key_file)}
            if app
            else {"token": github.token}
        )
        if webhook:
            settings["webhook_secret"], options["web"] = SECRET, {"listen": f"127.0.0.1:{free_port()}"}
            github.webhook = f"http://{options['web']['listen']}/github/webhook", SECRET
        async with open_office(synapse, folder / "home", github=settings, **options) as office:
            office.github, office.project = github, github.add("acme/calc", calc_repo(folder / "calc"))
            yield office
            said = "".join(str(seen.content) for seen in office.owner.seen) + office.bots.log
            assert github.token not in said


async def until(condition):
    async with asyncio.timeout(PATIENCE):
        while not (found := condition()):
            await asyncio.sleep(0.03)
    return found


def hold(office, request):
    """The next such write is made, and never answered."""
    return office.github.fail(request, status=200, after=True, hold=True)


async def kill_at(office, held):
    """Between the write and its record."""
    await until(held.met.is_set)
    await office.bots.kill()
    held.release.set()
    await office.bots.start()


async def polled(office):
    """Returns once a whole round of polling has begun and ended."""

    def rounds():
        return sum(line.endswith("/issues") for line, _ in office.github.requests)

    start = rounds()
    await until(lambda: rounds() >= start + 2)
