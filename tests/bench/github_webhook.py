"""How soon a webhook is answered, and how soon its issue is in the room. Takes no arguments."""

import asyncio
import json
import time

import httpx

from tests.bench.stage import on_synapse
from tests.bench.table import at_most, p95, show
from tests.support.github.office import github_office
from tests.support.github.schemas import OCTOKIT
from tests.support.github.server import signed

DELIVERIES = 300
TEAMS = 3
ISSUES_A_TEAM = 10
WEBHOOK_MS = 50
ROOM_SECONDS = 1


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
    what = f"A {len(body):,}-byte webhook stored and answered, p95 (`/healthz`: {p95(bare) * 1000:.0f} ms)"
    return at_most(what, p95(stored) * 1000, WEBHOOK_MS, " ms", 0)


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
    return at_most("From a new issue to a person's client, p95", p95(seconds), ROOM_SECONDS, " s")


@on_synapse
async def measure(synapse, folder):
    async with github_office(synapse, folder, webhook=True, poll="1h") as office:
        return [await arrivals(office), await answers(office)]


if __name__ == "__main__":
    show(measure())
