from collections import Counter
from graphlib import TopologicalSorter
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from agents import board
from agents.approval import requests
from agents.coders.tasks import Part
from agents.engine import transitions
from agents.facts import Facts
from agents.github import issues
from agents.messages.portfolio import DisposalRequest
from agents.messages.post import in_room
from agents.portfolio import queue, splitting, starting
from agents.teams import people
from config.graph import Member
from storage import approvals, cards, links, runs, spending, teams
from storage.approvals import Action, ApprovalState
from storage.cards import Details, Lane
from storage.grants import Grant, Rank
from storage.runs import WaitsFor
from storage.spending import Spent
from tests.support.record import OWNER

BOB = "@bob:example.org"


def limit(desk, **limits):
    teams.update(desk.tx, desk.api.id, choices=limits)
    desk.settle()


def test_a_card_starts_by_itself_when_the_last_of_its_blockers_merges(desk):
    desk.say("!dispatch api Add paging")
    desk.say("!dispatch api Add sorting")
    answer = desk.say(
        "!dispatch docs Describe both\r\nAfter: API‑1 and api-2.\r\nFoundation\r\nWith examples."
    )
    assert "It starts by itself when api-1, api-2 are merged" in answer
    card = desk.card("docs-1")
    assert (card.lane, card.foundation, card.details.text) == (Lane.BACKLOG, True, "With examples.")
    desk.merge("api-1")
    assert runs.last(desk.tx, "docs-1") is None
    desk.merge("api-2")
    assert desk.at_work() == ["docs-1"]
    assert "started" in desk.say("!dispatch docs Late\nafter: api-1")


@pytest.mark.parametrize(
    ("typed", "answer"),
    [
        ("!status docs-1", "backlog\nIt starts by itself when api-1 is merged. !unlink docs-1 after api-1"),
        ("!status api-1", "It holds up docs-1."),
        ("!board docs", "Backlog (1)\n• docs-1 · Describe it · after api-1"),
        ("!retry docs-1", "docs-1 is queued already"),
        ("!cancel docs-1", "docs-1 is cancelled"),
        *(
            (f"!{name} docs-1", "never been started")
            for name in ("log", "proof", "patch", "approve", "rollback")
        ),
        (
            "!link api-1 after docs-1",
            "already docs-1 after api-1. To turn it round, first !unlink docs-1 after",
        ),
        ("!link api-1 after api-1", "can't wait for itself"),
        ("!unlink api-1 after docs-1", "doesn't wait for docs-1"),
        ("!dispatch api More\nafter: api-9", "there is no card api-9"),
        ("!dispatch api More\nafter:", "names no card"),
        ("!dispatch api More\nAcept: it pages", "Did you mean accept:?"),
        ("!dispatch api More\nfoundation: maybe", "on a line of its own"),
        ("!dispatch api Foundation\nFoundations are laid first.", "api-2 · Foundation · started"),
    ],
)
def test_each_command_answers_for_a_card_that_has_no_run(desk, typed, answer):
    desk.say("!dispatch api Add paging")
    desk.say("!dispatch docs Describe it\nafter: api-1")
    assert answer in desk.say(typed)


def test_a_link_takes_a_member_of_the_waiting_team_who_can_see_the_other(desk):
    desk.say("!dispatch api A secret plan")
    desk.say("!dispatch docs Describe it")
    people.give(desk.tx, Grant(person=BOB, team=desk.docs.id, rank=Rank.MEMBER), OWNER)
    assert "no card api-1" in desk.say("!link docs-1 after api-1", BOB, "docs")
    assert "no card api-1" in desk.say("!dispatch More\nafter: api-1", BOB, "docs")
    guest = Grant(person=BOB, team=desk.api.id, rank=Rank.GUEST)
    people.give(desk.tx, guest, OWNER)
    assert "need to be a member" in desk.say("!link api-1 after docs-1", BOB)
    assert "when api-1 is merged" in desk.say("!link 1 after api-1", BOB, "docs")
    people.revoke(desk.tx, BOB, desk.api.id, OWNER)
    for typed in ("!plan", "!rollup", "!diff", "!board", "!status docs-1"):
        assert "secret" not in desk.say(typed, BOB)
    assert "waits for no other card" in desk.say("!unlink docs-1 after api-1", BOB)


def test_a_link_voids_the_approval_of_a_card_under_way_and_keeps_its_run(desk):
    desk.say("!dispatch api Add paging")
    desk.say("!dispatch docs Describe it")
    run = desk.running("docs-1", Member.APPROVAL)
    request, to = DisposalRequest(team="docs", source=""), in_room(run.team, "lead")
    requests.ask(desk.tx, desk.docs, run, to, request, action=Action.MERGE, requester=OWNER, target="main")
    desk.wait("docs-1", WaitsFor.APPROVAL)
    runs.annotate(desk.tx, run.id, facts=Facts(merging=True))
    assert "being merged" in desk.say("!link docs-1 after api-1")
    assert not links.blockers(desk.tx, "docs-1")
    runs.annotate(desk.tx, run.id, facts=Facts(spec="Say how."))
    desk.say("!link docs-1 after api-1")
    assert [a.state for a in approvals.of_run(desk.tx, run.id)] == [ApprovalState.VOID]
    assert (desk.at_work(), desk.card("docs-1").lane) == (["api-1"], Lane.BACKLOG)
    desk.merge("api-1")
    resumed = runs.latest(desk.tx, "docs-1")
    assert (resumed.id, resumed.member, resumed.wait) == (run.id, Member.LEAD, None)
    assert Facts.of(resumed).spec == "Say how."


def test_a_blocked_blocker_is_waited_for_and_a_cancelled_one_blocks_until_it_is_back(desk):
    desk.say("!dispatch api Add paging")
    desk.say("!dispatch docs Describe it\nafter: api-1")
    desk.block("api-1")
    assert not desk.card("docs-1").blocked
    desk.say("!cancel api-1")
    assert f"{OWNER} docs-1 is blocked: it waits for api-1, which was cancelled" in desk.heard_in("docs")
    assert "!retry api-1 brings that back. !unlink docs-1 after api-1" in desk.say("!status docs-1")
    assert "First !retry api-1" in desk.say("!dispatch docs More\nafter: api-1")
    desk.say("!retry api-1")
    assert (desk.card("docs-1").blocked, desk.at_work()) == (None, ["api-1"])
    desk.say("!cancel api-1")
    desk.say("!unlink docs-1 after api-1")
    assert (desk.card("docs-1").blocked, desk.at_work()) == (None, ["docs-1"])


def test_a_blocked_card_that_is_linked_tries_again_after_the_merge(desk):
    desk.say("!dispatch api Use the database")
    desk.block("api-1")
    desk.say("!dispatch api Add a database")
    desk.say("!link api-1 after api-2")
    desk.merge("api-2")
    assert desk.at_work() == ["api-1"]


def test_the_limits_hold_requests_back_and_never_a_repair(desk):
    limit(desk, work_limit=2, approval_limit=3)
    answers = [desk.say(f"!fix api Fault {number}") for number in range(1, 5)]
    desk.say("!dispatch api Groundwork\nfoundation")
    assert ["work_limit" in answer for answer in answers] == [False, False, True, True]
    desk.wait("api-1", WaitsFor.APPROVAL)
    assert desk.at_work() == ["api-2", "api-5"]
    desk.wait("api-2", WaitsFor.ANSWER)
    assert desk.at_work() == ["api-5"]
    assert "approval_limit" in desk.say("!status api-3")
    assert "started" in desk.say("!fix api")
    desk.merge("api-6")
    desk.say("!pause api")
    desk.merge("api-1")
    assert "!resume api" in desk.say("!status api-3")
    desk.say("!resume api")
    assert desk.at_work() == ["api-5", "api-3"]
    limit(desk, work_limit=3, approval_limit=4)
    assert desk.at_work() == ["api-5", "api-3", "api-4"]


def test_a_full_queue_refuses_more(desk, monkeypatch):
    monkeypatch.setattr(queue, "MOST_QUEUED", 2)
    assert ["!cancel" in desk.say("!fix api Fault") for _ in range(3)] == [False, False, True]


def test_a_card_that_cannot_start_blocks_alone(desk, monkeypatch, caplog):
    limit(desk, work_limit=1)
    for _ in range(3):
        desk.say("!fix api Fault")
    restart = starting.restart
    monkeypatch.setattr(
        starting, "restart", lambda tx, card, *rest: restart(tx, card, *rest[: card.number - 1])
    )
    desk.merge("api-1")
    assert "api-2 could not start" in desk.heard_in("api")
    assert desk.at_work() == ["api-3"]
    caplog.clear()


def test_a_request_that_changes_while_its_card_is_queued_takes_nothing_over(desk):
    limit(desk, work_limit=1)
    desk.say("!fix api Old words")
    runs.annotate(desk.tx, runs.latest(desk.tx, "api-1").id, facts=Facts(spec="Old."))
    desk.block("api-1")
    desk.say("!fix api Another")
    card = board.retry(desk.tx, desk.card("api-1"), OWNER, Details(text="New words"))
    board.remark(desk.tx, card, OWNER, "Mind the tabs.")
    desk.merge("api-2")
    assert Facts.of(runs.latest(desk.tx, "api-1")).spec == ""
    assert desk.card("api-1").details == Details(text=f"New words\n\n{OWNER} adds: Mind the tabs.")


def test_an_issue_that_is_closed_cancels_its_queued_card(desk):
    limit(desk, work_limit=1)
    desk.say("!fix api Fault")
    issue = SimpleNamespace(number=7, title="Sizes", body="", html_url="https://github.com/acme/api/issues/7")
    assert issues.take(desk.tx, desk.api, issue, OWNER).queued
    issues._closed(desk.tx, desk.api, 7)
    desk.merge("api-1")
    assert (desk.card("api-2").lane, desk.at_work()) == (Lane.CANCELLED, [])
    assert issues.take(desk.tx, desk.api, issue, OWNER).id == "api-2"
    assert desk.at_work() == ["api-2"]


def test_the_parts_of_a_request_share_its_budget_and_its_fate(desk):
    limit(desk, work_limit=1, approval_limit=1)
    whole = board.take_in(desk.tx, desk.api, "Page all", Details(text="Page all lists.", issue=7), OWNER)
    run = desk.running(whole.id, Member.LEAD)
    parts = [
        Part(title=title, spec=f"{title}.", accept=("It works.",), difficulty="small", after=after)
        for title, after in (("Cursors", ()), ("Users", (1,)), ("Orders", ()))
    ]
    splitting.split(desk.tx, run, parts)
    transitions.wait(desk.tx, run, WaitsFor.CARDS, None)
    desk.settle()
    assert "• api-3 · Users · after api-2\n• api-1 · Orders · after all of those" in desk.heard_in("api")
    assert desk.at_work() == ["api-2"]
    assert [desk.card(f"api-{n}").details.issue for n in (1, 2, 3)] == [7, 0, 0]
    assert not any(splitting.may_split(desk.tx, desk.card(id)) for id in ("api-1", "api-2"))
    for card in ("api-1", "api-2"):
        spending.add(desk.tx, desk.api.id, card, Spent(tokens=5))
    assert spending.on_card(desk.tx, "api-3").tokens == spending.on_card(desk.tx, "api-1").tokens == 10

    assert "and so are its parts api-2, api-3" in desk.say("!cancel api-1")
    assert "is blocked" not in desk.heard_in("api")
    desk.say("!retry api-1")
    for card in ("api-2", "api-3", "api-1"):
        assert desk.at_work() == [card]
        desk.merge(card)


_number = st.integers(1, 5)
_acts = st.lists(
    st.one_of(
        st.tuples(st.sampled_from(["link", "link", "unlink"]), _number, _number),
        st.tuples(st.sampled_from(["cancel", "retry", "merge", "block", "ask"]), _number, _number),
    ),
    max_size=14,
)


@settings(max_examples=30, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(_acts)
def test_whatever_people_do_there_is_no_cycle_and_every_card_can_be_finished(desk, acts):
    tx, ids = desk.tx, [f"api-{number}" for number in range(1, 6)]
    tx.execute("SAVEPOINT example")
    try:
        limit(desk, work_limit=2, approval_limit=3)
        for _ in ids:
            desk.say("!fix api Fault")
        for act, one, other in acts:
            card = f"api-{one}"
            for started in desk.at_work():
                desk.running(started)
            if "link" in act:
                desk.say(f"!{act} {card} after api-{other}")
            elif act in ("cancel", "retry"):
                desk.say(f"!{act} {card}")
            elif card in desk.at_work():
                {"merge": desk.merge, "block": desk.block}.get(
                    act, lambda id: desk.wait(id, WaitsFor.ANSWER)
                )(card)
            TopologicalSorter({id: links.blockers(tx, id) for id in ids}).prepare()
            assert len(desk.at_work()) <= 2
            assert not any(links.blockers(tx, id) for id in desk.at_work())
            assert cards.lane_counts(tx)[desk.api.id] == Counter(desk.card(id).lane for id in ids)
        for id in ids:
            desk.say(f"!retry {id}")
        while live := [run.card for run in runs.live(tx, desk.api.id) if run.wait is not WaitsFor.CARDS]:
            desk.merge(live[0])
        assert cards.lane_counts(tx)[desk.api.id] == {Lane.DONE: 5}
    finally:
        tx.execute("ROLLBACK TO example")
