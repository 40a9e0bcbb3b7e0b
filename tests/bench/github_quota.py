"""The quota that 100 idle teams use in an hour's rounds of polling, which run here without their pauses.

It is the worst such hour: it begins with a start, which has no ETags, and the App's token changes half-way,
which voids them again.
"""

import asyncio
import tempfile
from contextlib import closing
from pathlib import Path

from agents.engine.crew import Crew
from agents.github import feed
from agents.github.outpost import establish
from config.redaction import Redactor
from config.settings import Settings
from config.template import find_template, read_template
from storage import feeds, teams
from storage.database import Database
from storage.teams import Team, TeamState
from tests.bench.table import at_most, show
from tests.support.github.server import HOURLY_QUOTA, GitHub

TEAMS = 100
ROUNDS = 60
QUOTA_SHARE = 20


async def measure(github, db, folder):
    before = Crew(db, None, Settings(github=github.settings()), None, None)
    graph = read_template(find_template("default", folder)).graph
    for number in range(TEAMS):
        project = github.add(f"acme/api{number}", {"app.py": ""})
        project.open_issue("An old issue")
        project.workflow(project.tips["main"], "success")
        fields = {"source_kind": "github", "source": project.name, "state": TeamState.OPEN, "graph": graph}
        team = await db.write(teams.add, Team(name=f"api{number}", created_by="@ada:localhost", **fields))
        await db.write(feeds.add, await establish(before, team))
    github.quota_used, github.requests = 0, []

    feed._MS_A_TEAM = 0
    polling = asyncio.create_task(
        feed.run_feeds(Crew(db, None, Settings(github=github.app_settings().but(poll=1)), None, None))
    )
    for half in (1, 2):
        while sum(line.endswith("/check-runs") for line, _ in github.requests) < TEAMS * ROUNDS * half // 2:
            assert not polling.done()
            await asyncio.sleep(0.5)
        if half == 1:
            github.tokens.clear()
    polling.cancel()
    share = 100 * github.quota_used / HOURLY_QUOTA
    return [at_most(f"GitHub's hourly quota used by {TEAMS} idle teams", share, QUOTA_SHARE, "%", 0)]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with GitHub(folder) as github, closing(Database(folder / "patchroom.db", Redactor([]))) as db:
            show(asyncio.run(measure(github, db, folder)))
