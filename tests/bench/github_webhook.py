"""How soon a webhook is answered, and how soon its issue is in the room. Takes no arguments."""

import asyncio
import json
import statistics
import tempfile
import time
from pathlib import Path

import httpx

from tests.support.github.office import github_office
from tests.support.github.schemas import OCTOKIT
from tests.support.github.server import signed
from tests.support.synapse import own_synapse

DELIVERIES = 300
TEAMS = 3
ISSUES_A_TEAM = 10


def report(what, seconds):
    p95 = statistics.quantiles(seconds, n=20, method="inclusive")[-1]
    print(
        f"{what}: p50 {statistics.median(seconds) * 1000:.0f} ms, p95 {p95 * 1000:.0f} ms, n = {len(seconds)}"
    )


async def answers(office):
    """A published payload, so of the real size. The bare request in between shows the machine's own noise."""
    kinds = json.loads((OCTOKIT / "webhooks.json").read_bytes())
    examples = next(kind["examples"] for kind in kinds if kind["name"] == "pull_request")
    payload = next(example for example in examples if example["action"] == "opened")
    payload["repository"]["full_name"] = office.project.name
    body, (url, secret) = json.dumps(payload).encode(), office.github.webhook
    stored, bare = [], []
    async with httpx.AsyncClient(trust_env=False) as http:
        for _ in range(DELIVERIES):
            start = time.perf_counter()
            answer = await http.post(url, content=body, headers=signed(secret, "pull_request", body))
            middle = time.perf_counter()
            await http.get(url.replace("github/webhook", "healthz"))
            assert answer.status_code == 202
            stored.append(middle - start)
            bare.append(time.perf_counter() - middle)
            await asyncio.sleep(0.02)
    report(f"{len(body):,}-byte webhook stored and answered", stored)
    report("/healthz", bare)


async def arrivals(office):
    seconds = []
    for team in range(TEAMS):
        room = await office.team(f"calc{team}", office.project.name)
        await room.ask("!set issues each")
        for number in range(ISSUES_A_TEAM):
            await asyncio.sleep(0.3)
            start = time.perf_counter()
            office.project.open_issue(title := f"Fault {team}.{number}")
            await room.expect(saying=title)
            seconds.append(time.perf_counter() - start)
    report("from a new issue to a person's client", seconds)


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with (
            own_synapse(Path(folder, "synapse")) as synapse,
            github_office(synapse, Path(folder), webhook=True, poll="1h") as office,
        ):
            await arrivals(office)
            await answers(office)


if __name__ == "__main__":
    asyncio.run(main())
