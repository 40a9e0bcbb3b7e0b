import asyncio
from contextlib import closing

from agents import board
from agents.approval import voting
from agents.portfolio import changes, views
from agents.portfolio.loop import run_portfolio
from agents.teams import people
from config.redaction import Redactor
from storage import approvals, cards, evidence, news, outbox, portfolio, rooms, runs, spending, teams
from storage.approvals import Choice, Vote
from storage.cards import Details, Lane
from storage.database import Database, now
from storage.grants import EVERY_TEAM, Grant, Rank
from storage.runs import WaitsFor
from storage.spending import Spent
from storage.teams import TeamState
from tests.support.large_home import fill
from tests.support.record import OWNER, add_team

BOB = "@bob:example.org"


def some_work(desk):
    for title in ("Add paging", "Fix sizes", "Fix dates", "Tidy up", "Lay a schema\nfoundation"):
        desk.say(f"!dispatch api {title}")
    desk.say("!dispatch docs Describe paging\nafter: api-1")
    desk.say("!dispatch docs Announce it\nafter: 1")
    desk.wait("api-2", WaitsFor.APPROVAL)
    desk.block("api-3")
    desk.running("api-1")


def approve(desk):
    approval = approvals.pending(desk.tx)[0].id
    vote = Vote(
        approval=approval, person=OWNER, choice=Choice.APPROVE, note="", event="$v", encrypted=True, at=now()
    )
    voting.cast(desk.tx, vote, desk.call().reply_to, False)
    desk.settle()
    return desk.heard("!answers")


def test_a_rollup_lists_only_what_needs_a_person_or_holds_others_up(desk):
    some_work(desk)
    for _ in range(2):
        spending.add(desk.tx, desk.api.id, "api-1", Spent(micro_usd=60_000))
    assert desk.say("!rollup").splitlines() == [
        "2 teams · 7 cards · $0.12 · 1 team needs a person",
        "api · 5 cards: 2 ready, 3 in progress · $0.12",
        "• api-2 · Fix sizes · waiting for approval",
        "• api-3 · Fix dates · blocked: The gate needs a database.",
        "• api-1 · Add paging · in progress · holds up docs-1",
        "• api-5 · Lay a schema · ready · foundation",
        "docs · 2 cards: 2 backlog",
        "• docs-1 · Describe paging · after api-1 · holds up docs-2",
        "!approvals lists what waits for you.",
    ]
    assert "Fix sizes" not in desk.say("!rollup", room="docs")
    assert "Did you mean docs?" in desk.say("!rollup dosc")


def test_a_rollup_of_many_teams_folds_the_quiet_and_pages_the_rest(desk):
    fill(desk.tx, teams=120, cards_each=3)
    first, second = desk.say("!rollup"), desk.say("!rollup page 2")
    assert first.startswith("122 teams · 360 cards · $9.60 · 12 teams need a person")
    assert "110 quiet teams · 324 cards: 216 done, 108 cancelled · $8.64\nPage 1 of 2. !rollup 2" in first
    assert (first.count("blocked:"), second.count("blocked:")) == (8, 4)
    assert len({line for line in f"{first}\n{second}".splitlines() if "blocked:" in line}) == 12
    assert desk.say("!rollup 99") == second


def test_a_plan_puts_each_card_after_its_blockers(desk):
    assert "No card is unfinished" in desk.say("!plan")
    some_work(desk)
    assert desk.say("!plan docs").splitlines()[1:-1] == [
        "1. First (1)",
        "• docs-1 · Describe paging · after api-1",
        "2. Then (1)",
        "• docs-2 · Announce it · after docs-1",
    ]
    assert "1. First (5)\n• api-1 · Add paging · in progress\n• api-5" in desk.say("!plan")
    desk.running("api-4")
    desk.running("api-5")
    desk.say("!link api-4 after docs-2")
    desk.say("!link api-5 after api-1")
    assert "2. Then (1)\n• api-5 · Lay a schema · after api-1 · foundation\n3. Then (1)\n• api-4" in desk.say(
        "!plan api"
    )


def test_a_long_plan_and_a_long_diff_count_what_they_leave_out(desk):
    desk.say("!dispatch api Step")
    for number in range(1, 30):
        desk.say(f"!dispatch api Step\nafter: api-{number}")
    plan = views.plan(desk.tx, {desk.api.id: "api"})
    assert ([stage.first[0].id for stage in plan.stages], plan.later) == (
        [f"api-{n}" for n in range(1, 9)],
        22,
    )
    (appeared,) = changes.take(desk.tx, OWNER, EVERY_TEAM).changes.values()
    assert (appeared.first[0].id, len(appeared.first), appeared.total) == ("api-30", 25, 30)


def test_pause_all_covers_the_teams_that_the_speaker_maintains(desk):
    people.give(desk.tx, Grant(person=BOB, team=desk.api.id, rank=Rank.MAINTAINER), OWNER)
    people.give(desk.tx, Grant(person=BOB, team=desk.docs.id, rank=Rank.MEMBER), OWNER)
    assert desk.say("!pause all", BOB).startswith("Paused api:")
    assert portfolio.paused_teams(desk.tx, teams.names(desk.tx)) == {desk.api.id}
    desk.say("!pause all")
    assert len(evidence.of_kind(desk.tx, evidence.team_chain(desk.api.id), "pause")) == 1
    assert desk.say("!resume all") == "Resumed api, docs."
    assert not portfolio.paused_teams(desk.tx, teams.names(desk.tx))


def test_a_diff_says_each_change_once_to_each_person(desk):
    some_work(desk)
    people.give(desk.tx, Grant(person=BOB, team=desk.docs.id, rank=Rank.GUEST), OWNER)
    assert "Blocked (1)\n• api-3" in (first := desk.say("!diff"))
    assert "Appeared (6)" in first
    assert "Nothing has changed" in desk.say("!diff")
    desk.merge("api-1")
    desk.say("!retry api-3")
    desk.say("!cancel api-4")
    assert "Unblocked (1)\n• docs-1" in desk.say("!diff", room="docs")
    assert desk.say("!diff").splitlines()[1:-1] == [
        "Merged (1)",
        "• api-1 · Add paging",
        "Unblocked (1)",
        "• api-3 · Fix dates",
        "Cancelled (1)",
        "• api-4 · Tidy up",
    ]
    assert [line[:8] for line in desk.say("!diff", BOB).splitlines()[1:-1]] == [
        "Appeared",
        "• docs-1",
        "• docs-2",
    ]


def test_a_watch_is_silent_when_empty_and_follows_the_persons_rights(desk):
    def tick():
        desk.tx.execute("UPDATE watches SET due_at = 0")
        desk.settle()
        return desk.heard(rooms.of_person(BOB))

    for team in (desk.api, desk.docs):
        people.give(desk.tx, Grant(person=BOB, team=team.id, rank=Rank.MEMBER), OWNER)
    for typed, answer in {
        "soon": "no interval",
        "15": "no interval",
        "1s": "too often",
        "off": "no watch",
    }.items():
        assert answer in desk.say(f"!watch {typed}", BOB)
    assert "Every 15m" in desk.say("!watch", BOB)
    assert "Every 2h" in desk.say("!watch Every 2 hours", BOB)
    assert tick() == ""
    desk.say("!fix api A secret")
    desk.say("!fix docs A typo")
    assert desk.heard(rooms.of_person(BOB)) == ""
    people.revoke(desk.tx, BOB, desk.api.id, OWNER)
    assert "Appeared (1)\n• docs-1 · A typo\n" in tick()
    assert tick() == ""
    people.revoke(desk.tx, BOB, None, OWNER)
    desk.merge("docs-1")
    assert (tick(), news.next_watch_at(desk.tx)) == ("", None)


async def test_the_loop_takes_up_what_was_stored_while_it_was_down_and_then_rests(tmp_path):
    def before(tx):
        team = add_team(tx)
        first = board.take_in(tx, team, "First", Details(), OWNER)
        board.take_in(tx, team, "Second", Details(), OWNER, [first])
        cards.update(tx, first.id, lane=Lane.DONE)
        changes.watch(tx, OWNER, EVERY_TEAM, 60)
        news.update_watch(tx, 1, due_at=0)

    with closing(Database(tmp_path / "db", Redactor(()))) as db:
        await db.write(before)
    with closing(Database(tmp_path / "db", Redactor(()))) as db, db.watch("watches") as watch:
        loop = asyncio.create_task(run_portfolio(db))
        await watch.changed(now() + 30_000)
        assert await db.read(runs.last, "api-2")
        assert "Changes" in [
            letter.type for letter in await db.read(outbox.waiting_for, rooms.of_person(OWNER))
        ]
        statements = []
        db._writer.set_trace_callback(statements.append)
        await asyncio.sleep(0.05)
        loop.cancel()
        assert not statements


def test_autodispose_takes_only_drained_disposable_teams_and_asks_about_github(desk):
    made = {name: add_team(desk.tx, name) for name in ("kept", "stuck", "busy", "needed", "hub", "spike")}
    teams.update(desk.tx, made["kept"].id, keep=True)
    for name in made:
        desk.say(f"!fix {name} Fault")
    desk.say("!dispatch docs Describe it\nafter: needed-1")
    desk.say("!cancel needed-1")
    desk.block("stuck-1")
    for name in ("kept", "hub", "spike"):
        desk.merge(f"{name}-1")
    teams.update(desk.tx, made["hub"].id, source_kind="github")

    def closing_down():
        return [name for name in made if teams.named(desk.tx, name).state is not TeamState.OPEN]

    assert desk.say("!autodispose dry").splitlines() == [
        "I would tear down 1 team: spike.",
        "Drained, but watching GitHub, so I would ask first: hub.",
        "These stay:",
        "• Standing: kept",
        "• Never had work: api",
        "• With a blocked card: docs, stuck",
        "• With unfinished work: busy",
        "• Another team waits for a card: needed",
        "Nothing has changed. !autodispose does it.",
    ]
    assert not closing_down()
    assert "hub has drained, but it watches" in desk.say("!autodispose")
    assert "has drained" not in desk.say("!autodispose")
    assert closing_down() == ["spike"]
    desk.say("!fix hub A new issue")
    assert "hub has changed since I asked" in approve(desk)
    desk.merge("hub-2")
    desk.say("!autodispose")
    approve(desk)
    assert closing_down() == ["hub", "spike"]


def test_teardown_asks_about_queued_cards_and_blocks_those_that_waited(desk):
    desk.say("!dispatch docs Plan it")
    desk.say("!dispatch api Build it\nafter: docs-1")
    desk.say("!dispatch docs Describe it\nafter: api-1")
    question = desk.say("!teardown api")
    assert (
        "api has live work: api-1. Other teams' cards wait for api, and would be blocked: docs-2." in question
    )
    approve(desk)
    assert "docs-2 is blocked: it waits for api-1, whose team was torn down" in desk.heard_in("docs")
    desk.merge("docs-1")
    assert desk.at_work() == []
    desk.say("!unlink docs-2 after api-1")
    assert desk.at_work() == ["docs-2"]
