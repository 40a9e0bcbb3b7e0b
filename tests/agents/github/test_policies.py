"""Nothing floods or spends by surprise."""

import json
from contextlib import closing
from types import SimpleNamespace

import pytest

from agents.engine.crew import Crew
from agents.forge.github.api import api_for
from agents.forge.github.events import Touched
from agents.forge.github.polling import Cursor, Past, poll
from agents.forge.github.pulls import read_pull
from agents.forge.github.webhook import parse_delivery
from agents.github import breakage, feed, issues, offers, own_pulls, reviews
from agents.github.outpost import Outpost, establish
from bot.commands.github import reference_in
from config.problem import Problem
from config.redaction import Redactor
from config.settings import Settings
from storage import cards, feeds, inbox, outbox, rooms, runs, teams
from storage.database import Database
from tests.support.github.server import GitHub
from tests.support.record import add_run, add_team


class Desk:
    """A team's intake, with no engine behind it."""

    def __init__(self, github, db):
        self.db, self.project = db, github.add("acme/api", {"app.py": "old\n"})
        self.crew = Crew(db, None, Settings(github=github.settings()), None, None)
        self.api = api_for(github.settings(), "acme/api")

    async def open(self, **choices):
        team = await self.db.write(add_team, source="acme/api")
        self.team = await self.db.write(teams.update, team.id, source_kind="github", choices=choices)
        self.feed = await self.db.write(feeds.add, await establish(self.crew, self.team))
        self.cursor = Cursor.model_validate(self.feed.cursor)

    async def catch_up(self):
        """Returns how many runs there are, and the offers that have been made."""
        outpost = Outpost(self.crew, self.team, self.feed, self.api)
        news, self.cursor = await poll(self.api, self.cursor)
        for event in news:
            known = await self.db.read(feeds.item, self.team.id, event.number)
            policy = reviews if event.is_pull else issues
            await policy.touched(outpost, event, known, Past.model_validate(self.feed.past))
        await breakage.look(outpost)
        await self.db.write(offers.offer_issues, outpost)
        letters = await self.db.read(outbox.waiting_for, rooms.of_team(self.team.id))
        offered = [letter.payload["message"] for letter in letters if letter.type.endswith("Offered")]
        return await self.db.read(runs.count_live, self.team.id), offered


@pytest.fixture
async def desk(tmp_path):
    with GitHub(tmp_path) as github, closing(Database(tmp_path / "db", Redactor([]))) as db:
        yield Desk(github, db)


async def test_off_means_off(desk):
    await desk.open(issues="off", ci="off", reviews="off")
    desk.project.label(desk.project.open_issue("Bug"))
    desk.project.label(desk.project.open_pull("Change", {"app.py": "new\n"}))
    desk.project.workflow(desk.project.tips["main"], "failure")
    assert await desk.catch_up() == (0, [])


async def test_the_past_starts_nothing_even_when_it_is_touched(desk):
    old = [desk.project.open_issue("Bug"), desk.project.open_pull("Change", {"app.py": "new\n"})]
    desk.project.label(old[0])
    desk.project.workflow(desk.project.tips["main"], "failure")
    await desk.open(reviews="all")
    desk.cursor = Cursor()
    desk.project.workflow(desk.project.push("main", {"README.md": "api\n"}), "failure")
    assert await desk.catch_up() == (0, [])
    desk.project.label(old[0])
    desk.cursor = Cursor()
    assert await desk.catch_up() == (1, [])


@pytest.mark.parametrize(("mode", "first", "later"), [("digest", [1], [1, 12]), ("each", [1] * 10, [1] * 13)])
async def test_a_flood_of_issues_is_offered_at_a_bounded_rate_and_none_is_lost(
    desk, monkeypatch, mode, first, later
):
    await desk.open(issues=mode)
    desk.project.open_issue("First")
    await desk.catch_up()
    for number in range(12):
        desk.project.open_issue(f"Bug {number}")
    assert [offer["total"] for offer in (await desk.catch_up())[1]] == first
    monkeypatch.setattr(offers, "HOUR", -1000)
    assert [offer["total"] for offer in (await desk.catch_up())[1]] == later


async def test_unasked_reviews_stop_at_their_hourly_limit_and_asked_ones_dont(desk, monkeypatch):
    monkeypatch.setattr(reviews, "UNASKED_AN_HOUR", 1)
    await desk.open(reviews="all")
    pulls = [desk.project.open_pull("Change", {"app.py": f"{n}\n"}) for n in range(2)]
    assert (await desk.catch_up())[0] == 1
    desk.project.label(pulls[1])
    assert (await desk.catch_up())[0] == 2


async def test_a_redelivered_webhook_is_stored_once(desk):
    await desk.open()
    body = json.dumps({"ref": "refs/heads/main", "repository": {"full_name": "Acme/API"}}).encode()
    for id in ("one", "one", "two"):
        await feed.receive(desk.db, id, parse_delivery("push", body))
    assert len(await desk.db.read(inbox.oldest, f"github:{desk.team.id}", 10)) == 2


def test_a_reference_is_read_as_people_paste_it():
    call = SimpleNamespace(installation=SimpleNamespace(settings=Settings()))
    team = SimpleNamespace(name="api", source="acme/api", on_github=True)
    for text, expected in {
        "#12": (12, ""),
        "#12, but keep the API": (12, "but keep the API"),
        "Acme/api#12": (12, ""),
        "https://github.com/acme/api/issues/12#issuecomment-3": (12, ""),
        "#123abc is the wrong colour": None,
        "https://example.org/acme/api/issues/12": None,
        "other/lib#3 breaks our import": None,
    }.items():
        assert reference_in(call, team, text) == expected
    with pytest.raises(Problem, match="works on acme/api"):
        reference_in(call, team, "https://github.com/other/lib/issues/3")


async def test_a_pull_request_that_github_removed_as_spam_ends_its_review(desk):
    await desk.open(reviews="all")
    pull = desk.project.open_pull("Change", {"app.py": "new\n"})
    assert (await desk.catch_up())[0] == 1
    del desk.project.items[pull.number]
    event = Touched(number=pull.number, is_pull=True, open=True, labelled=False)
    await feed._handle(Outpost(desk.crew, desk.team, desk.feed, desk.api), event)
    assert (await desk.catch_up())[0] == 0


async def test_a_merge_on_github_ends_a_run_whose_blueprint_never_merges(desk):
    await desk.open()
    proposed = desk.project.open_pull("Change", {"app.py": "new\n"})
    desk.project.merge(proposed)
    run = await desk.db.write(add_run, desk.team)
    nodes = {name: node for name, node in run.graph.nodes.items() if name != "merge"}
    pull = await read_pull(desk.api, proposed.number)
    await desk.db.write(own_pulls._merged, run.but(graph=run.graph.but(nodes=nodes)), pull)
    assert (await desk.db.read(cards.get, run.card)).lane is cards.Lane.DONE
    assert await desk.db.read(runs.count_live, desk.team.id) == 0
