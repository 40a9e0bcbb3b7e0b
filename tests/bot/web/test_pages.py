import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agents.engine import transitions
from agents.record import decisions
from agents.record.verify import verify
from agents.teams import people
from bot.commands.tools import perform
from bot.web.console import diffs
from bot.web.console.timeline import timeline
from config.problem import Problem
from storage import cards, evidence, teams
from storage.cards import Card, Details
from storage.evidence import Record
from storage.grants import Grant, Rank
from storage.runs import Run
from storage.steps import Step
from tests.support.pending_run import COMMIT, diff_adding, pending_run
from tests.support.record import OWNER, add_team
from tests.support.web import form_of

BOB = "@bob:example.org"
MARKUP = '</title></pre><img src=x onerror="go()">\u202e'


def worked(tx, name, title):
    """A team with a run that ended, one that waits, a card with no run, and a decision."""
    team = add_team(tx, name, f"/srv/{name}")
    transitions.cancel(tx, pending_run(tx, team, title), OWNER, "Not needed.")
    decisions.add(tx, team.id, OWNER, f"Postpone: {title}")
    pending_run(tx, team, title)
    number = cards.next_number(tx, name)
    named = {"id": f"{name}-{number}", "prefix": name, "number": number, "title": title}
    details = Details(text=title, accept=(title,))
    cards.add(tx, Card(team=team.id, kind="fix", requester=OWNER, lane="backlog", details=details, **named))
    return team


async def crawl(http):
    """Every page that links lead to, but for the records of no special kind."""
    pages, ahead = {}, {"/"}
    while ahead:
        address = ahead.pop()
        answer = pages[address] = await http.get(address, follow_redirects=True)
        assert answer.status_code == 200, address
        links = re.findall(r'href="(/[^"#]*)"[^>]*>(?!step )', answer.text)
        ahead |= {html.unescape(link) for link in links} - pages.keys()
    return pages


async def test_a_person_sees_only_their_own_teams(site):
    api = await site.db.write(worked, "api", "Sizes are wrong")
    await site.db.write(worked, "payroll", "Salaries are wrong")
    await site.db.write(people.allow, Grant(person=BOB, team=api.id, rank=Rank.MAINTAINER), OWNER)
    async with site.signed_in(OWNER) as ada, site.signed_in(BOB) as bob:
        hers, his = await crawl(ada), await crawl(bob)
        assert {
            "/runs/1",
            "/cards/api-3",
            "/teams/api",
            "/search",
        } <= his.keys() and "/runs/4/proof" in hers.keys() - his
        assert not any("Salaries" in page.text or "payroll" in page.text for page in his.values())
        for address in hers.keys() - his:
            assert (await bob.get(address)).status_code == 404, address
        found = (await bob.get("/search?q=wrong")).text
        assert "Postpone: Sizes" in found and "/cards/api-1" in found and "Salaries" not in found
        form = form_of(hers["/runs/4"], "/approvals/4") | form_of(his["/"], "/sign-out")
        assert (await bob.post("/approvals/4", data=form | {"choice": "approve"})).status_code == 404
        for wrong in ("/runs/0", "/runs/²", "/runs/" + "9" * 30, "/runs/1/records/1/diff", "/teams/api/x"):
            assert (await ada.get(wrong)).status_code == 404, wrong


async def test_repository_text_stays_text_on_every_page(site):
    def make(tx):
        finding = {"kind": "k", "suspect": True, "path": MARKUP, "line": 1, "text": MARKUP, "before": MARKUP}
        told = {"reason": MARKUP, "output": MARKUP, "fixed_tests": [MARKUP], "findings": [finding]}
        diff = diff_adding(f"{MARKUP}.py", [MARKUP, f"'{MARKUP}'"])
        pending_run(tx, worked(tx, "api", MARKUP), MARKUP, diff, **told)

    await site.db.write(make)
    async with site.signed_in(OWNER) as http:
        pages = [*(await crawl(http)).values(), await http.get("/search", params={"q": MARKUP})]
    for page in pages:
        if page.headers["content-type"].startswith("text/html"):
            assert "<img" not in page.text and "\u202e" not in page.text, page.url
        else:
            assert page.headers["content-disposition"].startswith("attachment")
    assert sum("&lt;img" in page.text for page in pages) > 10


async def test_a_run_shows_githubs_checks_and_what_its_custom_members_said(site):
    def make(tx):
        run = pending_run(tx, add_team(tx))
        checks = {"failed": ["lint"], "passed": [MARKUP], "pending": [], "stopped": []}
        evidence.for_run(tx, run.id, "lead", "ci", {"commit": COMMIT, "state": "red", **checks})
        reading = {"about": "reading", "member": "security", "passed": False, "text": "It leaks."}
        for claim in (reading, {"about": "review", "text": MARKUP}):
            evidence.for_run(tx, run.id, "verifier", "claim", claim)

    await site.db.write(make)
    async with site.signed_in(OWNER) as http:
        page = (await http.get("/runs/1")).text
    assert "failed</span> lint" in page and "sent back</span>" in page and "It leaks." in page
    assert page.count("&lt;img") == 2


async def test_no_page_shows_a_secret_or_the_half_of_one_that_a_cut_leaves(site):
    known, shaped = "correct-horse-battery", "ghp_" + "a1" * 18

    def make(tx):
        tx.redactor.learn([known])
        told = f"{known} {shaped}"
        team = worked(tx, "api", told)
        pending_run(tx, team, reason=f"{'x' * 684} {known}", output=f"{told} {'x' * 19_965}")
        cards.place(tx, "api-1", "ready", blocked=f"{'x' * 104} {known}")

    await site.db.write(make)
    async with site.signed_in(OWNER) as http:
        for address in ("/", "/teams/api", "/cards/api-3", "/runs/2", "/runs/3"):
            page = (await http.get(address)).text
            assert "correct-horse" not in page and "a1a1a1" not in page, address


async def test_a_right_on_a_team_that_is_gone_opens_no_runbooks_of_the_next(site):
    def make(tx):
        gone = add_team(tx, "old", "/srv/api")
        people.allow(tx, Grant(person=BOB, team=gone.id, rank=Rank.MEMBER), OWNER)
        teams.update(tx, gone.id, state="closed")
        worked(tx, "api", "Salaries are wrong")

    await site.db.write(make)
    async with site.signed_in(BOB) as http:
        for address in ("/search", "/search?team=old"):
            assert "Salaries" not in (await http.get(address)).text
    with pytest.raises(Problem, match="torn down"):
        await perform(site.db, site.installation, BOB, "recall", {"team": "old", "text": "wrong"}, wait=0)


async def test_search_wants_every_word_and_takes_no_operators(site):
    def make(tx):
        earlier = worked(tx, "api", "Rounding of sizes")
        teams.update(tx, earlier.id, state="closed")
        again = add_team(tx)
        people.allow(tx, Grant(person=BOB, team=again.id, rank=Rank.GUEST), OWNER)
        decisions.add(tx, again.id, OWNER, "Keep Python 3.9", "Größe matters")

    await site.db.write(make)
    async with site.signed_in(BOB) as http:

        async def results(words):
            page = await http.get("/search", params={"q": words})
            assert page.status_code == 200
            return page.text.count("<article")

        assert await results("rounded SIZE") == 2
        assert await results("größe python") == 1
        assert await results("") == 3
        for nothing in ("rounding python", '"', "team:1 OR *", "NEAR(", "_", "x " * 2000):
            assert await results(nothing) == 0


async def test_the_bundle_verifies_and_a_changed_record_is_named(site):
    await site.db.write(worked, "api", "Sizes are wrong")

    def change(tx):
        tx.execute("DROP TRIGGER evidence_no_update")
        tx.execute("UPDATE evidence SET actor = 'someone' WHERE run = 1 AND number = 2")

    async with site.signed_in(OWNER) as http:
        assert verify((await http.get("/runs/1/proof")).content, [site.installation.signer.public_key]).valid
        page = await http.get("/runs/1")
        assert "Intact" in page.text
        await site.db.write(change)
        page = await http.get("/runs/1", headers={"if-none-match": page.headers["etag"]})
        assert "Intact" not in page.text and "Record 2 (dispatch) does not match its hash" in page.text


async def test_a_huge_diff_log_and_chain_come_in_bounded_pages(site):
    diff = diff_adding("big.py", [*(f"x{n} = {n}" for n in range(20_000)), "y" * 500_000, "last = True"])

    def make(tx):
        run = pending_run(tx, add_team(tx), diff=diff, output="noise\n" * 100_000 + "the end")
        for number in range(150):
            evidence.for_run(tx, run.id, OWNER, "remark", {"text": str(number)})
        return evidence.last(tx, evidence.run_chain(run.id), "patch").number

    record = f"/runs/1/records/{await site.db.write(make)}"
    async with site.signed_in(OWNER) as http:
        pages = int(re.search(r"page 1 of (\d+)", (await http.get("/runs/1")).text)[1])
        addresses = ("/runs/1", record, f"{record}/diff?page={pages}", "/runs/1/records?page=2")
        run, whole, last, chain = [(await http.get(address)).text for address in addresses]
        assert max(map(len, (run, whole, last, chain))) < 200_000
        assert "the end" in run and "more characters" in whole
        assert "<td>20002<td>last" in last and "/records/150" in chain
        assert (await http.get(f"{record}/diff?page={pages + 1}")).status_code == 404
        assert (await http.get(f"{record}/patch")).text == diff


def test_a_diff_is_numbered_and_no_line_of_a_file_passes_for_a_header():
    diff = (
        'diff --git "a/caf\\303 x.sql" "b/caf\\303 x.sql"\nindex 1..2\n'
        '--- "a/x"\n+++ "b/x"\n@@ -7,2 +9,2 @@ f\n'
        " same\r\n--- a comment\n+++ b\x0cdiff --git a/y b/y\n\\ No newline at end of file\n"
        "diff --git a/logo.png b/logo.png\nBinary files differ\n"
    )
    (path, rows), (binary, notes) = diffs.page_of(diff, 1).files
    assert (path, binary, notes[0].code) == ("caf\\303 x.sql", "logo.png", "Binary files differ")
    assert [row[1:4] for row in rows[1:]] == [
        ("same", 7, 9),
        ("del", 8, None),
        ("add", None, 10),
        ("note", None, None),
    ]
    assert rows[2].code == '<span class="c">-- a comment</span>'


def test_the_files_of_a_pull_request_are_told_apart_without_gits_headers():
    one_file = "--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n--- a/x\n+++ b/x\n"
    diff = one_file.format("one") + one_file.format("two")
    files = [(path, [row.kind for row in rows]) for path, rows in diffs.page_of(diff, 1).files]
    assert files == [("one", ["hunk", "del", "add"]), ("two", ["hunk", "del", "add"])]


@pytest.mark.parametrize("path", ["a.py", "a.js", "a.txt"])
@given(st.text("ab \t<>&'\"#/\\\ufeffé", max_size=30))
def test_highlighting_changes_no_character(path, line):
    ((_, (_, row)),) = diffs.page_of(diff_adding(path, [line]), 1).files
    assert html.unescape(re.sub("<.*?>", "", row.code)) == line


def test_steps_are_to_scale_with_and_without_the_wait_for_approval():
    run = Run.model_construct(started_at=1000, ended_at=11_000)
    times = [(1000, 2000), (2000, 10_000), (10_000, 11_000)]
    steps = [Step(run=1, member="lead", started_at=since, ended_at=until) for since, until in times]
    marks = {"approval_requested": 2000, "approval_granted": 10_000, "approval_consumed": 11_000}
    records = [
        Record.model_construct(kind=kind, at=at, payload={"approval": 1}) for kind, at in marks.items()
    ]

    def bars(with_waits):
        return [(bar.left, bar.width) for _, bar, _ in timeline(run, steps, records, with_waits).rows]

    assert bars(True) == [(0, 10), (10, 80), (90, 10)]
    assert bars(False) == [(0, 50), (50, 0), (50, 50)]
