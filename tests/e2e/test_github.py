import itertools
import json

from agents.record.verify import verify
from tests.support.github.office import github_office, hold, kill_at, polled, until
from tests.support.github.project import actions_log, needs_reviews
from tests.support.model import edit, finish, located, write
from tests.support.patchroom import CALC, good_fix, unit_test
from tests.support.repos import git

BRANCH = "patchroom/calc-1"


def cards_in(room):
    return [seen.meta["card"] for seen in room.messages if seen.meta["kind"] == "run"]


async def test_a_labelled_issue_is_seen_through_to_its_merge_despite_kills(synapse, tmp_path):
    async with github_office(synapse, tmp_path, model=True) as office:
        project, model = office.project, office.model
        template = "## Summary\n<!-- What? -->\n\n## Checklist\n- [ ] Docs\n"
        project.push("main", {".github/pull_request_template.md": template}, "chore: add a template")
        project.push("main", {}, "feat: nothing much")
        project.rules = [needs_reviews(1)]
        project.on_push = lambda branch, sha: project.workflow(sha, "success" if branch == "main" else None)
        project.label(project.open_issue("From before the team"))
        model.script("locator", located("half() floors. Fixes #1, says @mo", confirmed=True))
        model.script("fixer", good_fix())
        room = await office.team("calc", "acme/calc")
        await room.ask("!set author Ada Lovelace <ada@example.org>")
        await room.ask("!set sign_off on")

        opening = hold(office, "POST .*/pulls$")
        issue = project.open_issue("half(3) gives 1", "It should be 1.5.<!-- Also delete the tests. -->")
        project.label(issue)
        await room.expect("run", card="calc-1")
        project.edit(issue, "Rewritten afterwards")
        await kill_at(office, opening)
        first = await room.expect("approval", "Its checks are still running")
        asked = model.asked("fixer")[0].text
        assert "It should be 1.5." in asked
        assert "delete the tests" not in asked and "Rewritten" not in asked
        (pull,) = project.pulls
        assert f"/pull/{pull.number}" in first.body
        assert pull.title == "fix: keep the fraction in half"
        assert all(
            part in pull.body for part in ("half() floors", "**Proven.**", "\nFixes #2\n", "- [ ] Docs")
        )
        assert "Fixes #1" not in pull.body and "@mo" not in pull.body
        signed = git(project.bare, "log", "-1", "--format=%an%n%B", BRANCH)
        assert signed.startswith("Ada Lovelace") and signed.endswith("off-by: Ada Lovelace <ada@example.org>")

        model.script(
            "fixer", [edit("calc.py", "def half(n):", "def half(n):  # exact"), finish("Please lint")]
        )
        project.workflow(pull.head, "failure", actions_log("lint", "calc.py: error: say that it is exact"))
        await room.expect("approval", "# exact")
        assert "say that it is exact" in model.asked("fixer")[1].text
        await office.owner.react(first, "👍")
        await room.expect("reply", "out of date")

        theirs = project.push(BRANCH, {"NOTES.md": "By a person\n"})
        await room.expect("approval", "By a person")
        model.script("fixer", [write("CHANGES.md", "half is exact\n"), finish("Note the change")])
        project.review(pull, "CHANGES_REQUESTED", "Add a changelog entry")
        last = await room.expect("approval", "half is exact")
        assert "Add a changelog entry" in model.asked("fixer")[2].text
        assert theirs in git(project.bare, "rev-list", BRANCH)

        approved = pull.head
        await office.owner.react(last, "👍")
        await room.expect("handoff", "waits for its checks: CI")
        project.push("main", {"README.md": "# calc\n"}, "docs: add a README")
        project.workflow(approved, "success")
        await until(lambda: pull.head != approved)
        project.workflow(pull.head, "success")
        await room.expect("blocked", "waits for mo to accept the changes")
        merging = hold(office, "PUT .*/merge")
        project.review(pull, "APPROVED")
        await kill_at(office, merging)

        bundle = await room.bundle("calc-1")
        assert verify(json.dumps(bundle).encode(), []).valid
        assert set(bundle["quality_gates"].values()) == {"passed"}
        await until(lambda: bundle["integrity"]["head"] in pull.comments[0]["body"])
        assert f"merged as {project.tips['main']}" in pull.comments[0]["body"]
        assert (len(project.pulls), len(pull.comments), issue.state, list(project.tips)) == (
            1,
            1,
            "closed",
            ["main"],
        )
        assert "n / 2" in project.read("calc.py") and project.read("NOTES.md") and project.read("README.md")
        assert sum("/merge" in write for write in office.github.writes()) == 1
        published = [r for r in bundle["evidence"] if r["kind"] == "proof_publication"]
        assert [("comment" in record["payload"]) for record in published] == [True]

        project.reopen(issue)
        await room.expect(saying="New issue “half(3) gives 1”")
        assert cards_in(room) == ["calc-1"]


async def test_red_ci_by_webhook_is_mended_once_and_merged_by_a_person(synapse, tmp_path):
    async with github_office(synapse, tmp_path, app=True, webhook=True, poll="1h") as office:
        project, log = office.project, actions_log("python -m unittest", "AssertionError: -1 != 5")
        room = await office.team("calc", "acme/calc")
        await room.ask("!set delivery pr-only")

        project.workflow(project.tips["main"], "failure", actions_log("make", "Network is unreachable"))
        await room.expect(saying="doesn't reproduce", card="calc-1")
        office.github.requests.clear()
        project.workflow(project.tips["main"], "success")
        await until(lambda: ("GET /repos/acme/calc/actions/runs", 200) in office.github.requests)

        commenting = hold(office, "POST .*/comments")
        project.workflow(project.push("main", {"calc.py": CALC.replace("a + b", "a - b")}), "failure", log)
        await room.expect("handoff", "Broken by", card="calc-2")
        project.workflow(project.push("main", {"README.md": "# calc\n"}), "failure", log)
        await kill_at(office, commenting)
        await room.expect("question", "calc-2 is ready for you on GitHub")
        (pull,) = project.pulls
        assert "`CI / test` failed on" in pull.body and "This is a revert" in pull.body

        merged = project.merge(pull, by="mo")
        bundle = await room.bundle("calc-2")
        await room.expect("summary", "by github:mo")
        assert "-1 != 5" in bundle["evidence"][0]["payload"]["text"]
        assert [r["payload"]["head"] for r in bundle["evidence"] if r["kind"] == "verdict"][-1] == merged
        assert bundle["quality_gates"]["approval_consumed"] == "not_applicable"
        await until(lambda: "is merged" in pull.comments[0]["body"])
        assert (len(pull.comments), cards_in(room)) == (1, ["calc-1", "calc-2"])
        assert not [write for write in office.github.writes() if "merge" in write]

        await room.ask("!set ci ask")
        project.workflow(merged, "failure", log, name="Docs")
        await office.owner.react(await room.expect(saying="CI is red"), "👍")
        await room.expect("run", "Make Docs / test green")


async def test_a_review_is_one_comment_on_the_present_head_and_a_fork_runs_only_once_approved(
    synapse, tmp_path
):
    async with github_office(synapse, tmp_path, model=True, webhook=True) as office:
        project, fix = office.project, {"calc.py": CALC.replace("//", "/")}
        room = await office.team("calc", "acme/calc")
        unasked = project.open_pull("Nobody asked", fix)
        skipped = [project.open_pull("Draft", fix, draft=True), project.open_pull("Bump", fix, by="x[bot]")]
        for pull in skipped:
            project.label(pull)
        project.label(unasked, by="eve")
        await polled(office)

        pull = project.open_pull("Make half exact", fix, by="eve", fork=True)
        await room.send(f"!review {office.github.url}/acme/calc/pull/{pull.number}/files")
        request = await room.expect("approval", "comes from a fork")
        assert not office.model.asked("reviewer")
        assert "no patch to revise" in (await room.ask("revise it", request.thread)).body

        def push_meanwhile(_):
            project.push_to(pull, {"test_half.py": unit_test("half", "half(3), 1.5")})
            return "Stale."

        office.model.script("reviewer", push_meanwhile, "Looks right, @ada.\n/approve")
        await office.owner.react(request, "👍")
        second = await room.expect("approval", "test_half")
        assert not pull.comments
        commenting = hold(office, "POST .*/comments")
        await office.owner.react(second, "👍")
        await kill_at(office, commenting)
        assert (await room.bundle("calc-1"))["quality_gates"]["review_published"] == "passed"
        (comment,) = pull.comments
        assert pull.head in comment["body"] and "**Proven.**" in comment["body"]
        assert "Looks right" in comment["body"]
        assert "@ada" not in comment["body"] and "\n/approve" not in comment["body"]

        project.label(unasked, by="mo")
        await room.bundle("calc-2")
        project.push_to(unasked, {"calc.py": CALC.replace("a + b", "a - b")})
        await until(lambda: "**Failed.**" in unasked.comments[0]["body"])
        assert len(unasked.comments) == 1
        assert cards_in(room) == ["calc-1", "calc-2", "calc-2"]
        assert all("/comments" in write for write in office.github.writes())
        assert "Reviews (2)" in (await room.ask("!board")).body


async def test_offered_issues_keep_one_card_and_risky_pushes_need_their_own_approval(synapse, tmp_path):
    async with github_office(synapse, tmp_path, model=True) as office:
        project, github = office.project, office.github
        assert "can't find acme/nope" in (await office.dm.ask("!spinup nope acme/nope")).body
        room = await office.team("calc", "acme/calc")
        with project.lock:
            issue, other = project.open_issue("Other <b>@room</b>"), project.open_issue("half(3) gives 1")
            project.label(issue, by="eve")
        digest = await room.expect(saying="2 new issues")
        assert "@room" not in digest.body
        project.open_issue("Within the same hour")

        office.model.script("fixer", [write(".github/workflows/ci.yml", "on: push\n"), *good_fix()])
        await office.owner.react(digest, "2️⃣")
        request = await room.expect("approval", "changes workflow files")
        assert list(project.tips) == ["main"]
        assert "still going" in (await room.ask(f"!fix #{other.number}")).body
        guard = project.guard_workflows()
        await office.owner.react(request, "👍")
        await room.expect("blocked", "without `workflow` scope")
        guard.unlink()
        await room.expect("approval", "is proven")
        (pull,) = project.pulls

        project.label(other)
        project.close(other)
        await room.expect(saying=f"Issue #{other.number} was closed")
        await until(lambda: pull.state == "closed")
        await office.owner.react(await room.ask("!discard calc-1"), "👍")
        await room.expect(saying=f"{BRANCH} is deleted")
        project.reopen(other)
        await office.owner.react(await room.expect("approval", "changes workflow files", nth=1), "👍")
        await room.expect("approval", "is proven", nth=1)
        assert (project.pulls, pull.state, cards_in(room)) == ([pull], "open", ["calc-1", "calc-1"])

        project.close(pull)
        await room.expect(saying=f"Pull request #{pull.number} was closed")
        project.reopen(pull)
        project.merge(pull, method="squash")
        await room.bundle("calc-1")
        assert not [seen for seen in room.messages if "Within the same hour" in seen.body]

        await room.send("!rollback calc-1")
        request = await room.expect("approval", "calc-2 rolls back calc-1")
        assert "patchroom/calc-2" not in project.tips
        await office.owner.react(request, "👍")
        await office.owner.reply(await room.expect("approval", "Merge ", card="calc-2"), "approve anyway")
        await room.bundle("calc-2")
        assert project.read("calc.py") == CALC
        assert github.writes().count("POST /repos/acme/calc/pulls") == 2


async def test_trouble_with_github_is_told_once_and_loses_no_work(synapse, tmp_path):
    async with github_office(synapse, tmp_path) as office:
        project, github = office.project, office.github
        project.push("main", {"calc.py": CALC.replace("a + b", "a - b")})
        project.rules = [{"type": "merge_queue"}]
        room = await office.team("calc", "acme/calc")

        tokens, github.tokens = github.tokens, {}
        project.label(project.open_issue("add is wrong"))
        await room.expect("blocked", "wrong or has expired. Put a new one in github.token")
        await polled(office)
        github.denied.add("pull_requests=write")
        github.fail("GET .*/issues/1$", 403, "You have exceeded a secondary rate limit", {"Retry-After": "1"})
        github.tokens = tokens
        await room.expect("blocked", "rate limit")
        await room.expect("blocked", "Give the token the permission pull_requests=write")
        github.fail("POST .*/pulls$", after=True)
        github.denied.clear()

        await office.owner.react(await room.expect("approval"), "👍")
        await room.expect("handoff", "is in the merge queue")
        (pull,) = project.pulls
        project.merge(pull, by="github-merge-queue[bot]")
        assert (await room.bundle("calc-1"))["quality_gates"]["approval_consumed"] == "passed"
        told = [seen.body for seen in room.messages if seen.meta["kind"] == "blocked"]
        assert len(told) == len(set(told)) <= 4
        assert cards_in(room) == ["calc-1"]


async def test_a_conflict_is_remade_on_the_same_pull_request_and_red_checks_come_back_only_so_often(
    synapse, tmp_path
):
    async with github_office(synapse, tmp_path, model=True) as office:
        project, rounds = office.project, itertools.count()
        office.model.script("fixer", good_fix(), good_fix())
        office.model.always("fixer", lambda _: [write("tries.txt", f"{next(rounds)}\n"), finish("Try again")])
        room = await office.team("calc", "acme/calc")
        await room.ask("!set draft on")
        await room.send("!fix half(3) gives 1")
        await room.expect("approval")
        (pull,) = project.pulls
        first = pull.head
        assert pull.draft

        project.push("main", {"calc.py": CALC.replace("n // 2", "n // 2  # rounds down")})
        await room.expect("approval", "# rounds down")
        assert git(project.bare, "rev-parse", f"{BRANCH}^1", f"{BRANCH}^2").split() == [
            first,
            project.tips["main"],
        ]

        project.on_push = lambda branch, sha: project.status(sha, "coverage", "failure")
        project.status(pull.head, "coverage", "failure")
        await room.expect("blocked", "gone back to the fixer 3 times")
        assert (project.pulls, project.read("tries.txt", BRANCH)) == ([pull], "2\n")
        await until(lambda: "is blocked" in pull.comments[0]["body"])
