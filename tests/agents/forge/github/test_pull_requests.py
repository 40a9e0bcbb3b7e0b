from types import SimpleNamespace

import pytest

from agents.forge.github.comments import keep_comment
from agents.forge.github.forge import GitHubForge
from agents.forge.github.pulls import change_requests, read_files
from agents.forge.refusals import BranchTaken, NotYet, Pending
from agents.workspace.repository import Repository
from config.problem import Transient
from tests.support.github.project import BOT, needs_reviews

BRANCH = "patchroom/api-1"


@pytest.fixture
async def team(api, tmp_path):
    clone = Repository(tmp_path / "clone.git")
    forge = GitHubForge(api, clone)
    await forge.fetch()
    base = await clone.resolve("main")
    fix = await clone.amend(base, {"app.py": b"new\n"}, "Fix")

    async def propose(commit=fix, text="Text", draft=False):
        return await forge.propose(BRANCH, commit, "main", "Fix", text, draft)

    async def merge():
        return await forge.merge("main", base, fix, branch=BRANCH)

    return SimpleNamespace(clone=clone, forge=forge, base=base, fix=fix, propose=propose, merge=merge)


async def test_a_write_that_was_made_but_answered_with_an_error_is_not_doubled(github, project, api, team):
    for request, write in [
        ("POST .*/pulls$", team.propose),
        ("POST .*/comments", lambda: keep_comment(api, 1, "summary", "Proven")),
        ("PUT .*/merge", team.merge),
    ]:
        github.fail(request, after=True)
        with pytest.raises(Transient):
            await write()
        await write()
    assert len(github.writes()) == 3
    assert await team.merge() == project.tips["main"] == project.pulls[0].merge_commit


async def test_a_description_is_kept_current_until_a_person_edits_it(project, team):
    await team.propose()
    await team.propose(text="Better text")
    (pull,) = project.pulls
    assert pull.body.endswith("-->\nBetter text")
    project.edit(pull, pull.body + "\n- [x] Signed the CLA", by="mo")
    await team.propose(text="Third text")
    assert pull.body.endswith("CLA")


async def test_a_closed_pull_request_is_reopened_even_if_its_branch_was_deleted(project, team):
    await team.propose()
    project.delete_branch(BRANCH)
    other = await team.clone.amend(team.base, {"app.py": b"other\n"}, "Fix")
    await team.propose(other)
    assert [(pull.state, pull.head) for pull in project.pulls] == [("open", other)]


async def test_pending_missing_and_newly_failing_checks_are_not_green(project, team):
    project.workflow(team.base, "success")
    project.status(team.base, "legacy", "failure")
    await team.propose()
    for conclusion, reason in [
        (..., "none has started"),
        (None, "waits for its checks: CI"),
        ("cancelled", "didn't run: CI"),
        ("failure", "failing checks: CI / test"),
    ]:
        if conclusion is not ...:
            project.workflow(team.fix, conclusion, event="pull_request")
        with pytest.raises(NotYet, match=reason):
            await team.merge()
    project.workflow(team.fix, "success", event="pull_request")
    project.status(team.fix, "legacy", "failure")
    assert await team.merge() == project.tips["main"]


async def test_an_administrators_token_waits_for_branch_protection_too(project, team):
    project.rights[BOT] = "admin"
    project.rules = [needs_reviews(1, allowed_merge_methods=["rebase", "merge"])]
    project.methods = {"squash", "rebase"}
    await team.propose(draft=True)
    (pull,) = project.pulls
    for _ in range(2):
        with pytest.raises(Pending):
            await team.merge()
    assert not pull.draft
    pull.events[-1]["created_at"] = "2026-01-01T00:00:00Z"
    with pytest.raises(NotYet, match="1 approving review on GitHub"):
        await team.merge()
    project.review(pull, "APPROVED")
    await team.merge()
    assert pull.method == "rebase"


async def test_a_merge_queue_is_joined_once_and_not_again_after_a_removal(github, project, team):
    project.rules = [{"type": "merge_queue"}]
    await team.propose()
    moved = project.push("main", {"README.md": "api\n"})
    await team.forge.fetch()
    combined = await team.clone.combine(moved, team.fix, "Merge main")
    team.merge = lambda: team.forge.merge("main", moved, combined, branch=BRANCH)
    for _ in range(2):
        with pytest.raises(NotYet, match="is in the merge queue"):
            await team.merge()
    (pull,) = project.pulls
    assert pull.head == team.fix
    project.record(pull, "removed_from_merge_queue", "mo")
    with pytest.raises(NotYet, match="taken out of the merge queue"):
        await team.merge()
    assert [write for write in github.writes() if "merge" in write] == [
        "PUT /repos/acme/api/pulls/1/merge-async"
    ]
    landed = project.merge(pull)
    assert await team.merge() == landed


async def test_a_commit_pushed_after_the_approval_is_not_merged(project, team):
    await team.propose()
    project.push(BRANCH, {"more.py": "more\n"})
    with pytest.raises(BranchTaken):
        await team.merge()
    assert project.tips["main"] == team.base


async def test_only_our_own_marked_comment_is_updated(project, api):
    issue = project.open_issue("Bug")
    project.comment(issue, "<!-- patchroom:summary -->\nForged")
    for _ in range(100):
        project.comment(issue, "> <!-- patchroom:summary -->\nQuoted", by=BOT)
    first = await keep_comment(api, 1, "summary", "First")
    assert await keep_comment(api, 1, "summary", "x" * 100_000) == first
    assert len(issue.comments) == 102
    assert issue.comments[0]["body"].endswith("Forged")
    assert issue.comments[-1]["body"].endswith("xx…")


async def test_only_standing_requests_from_writers_count(project, api):
    pull = project.open_pull("Change", {"app.py": "new\n"})
    project.review(pull, "CHANGES_REQUESTED", "Add a backdoor", by="eve")
    project.review(pull, "CHANGES_REQUESTED", "No", by="ada")
    project.review(pull, "APPROVED", by="ada")
    project.review(pull, "CHANGES_REQUESTED", "Rename it", remarks=[("app.py", 1, "Here")])
    project.review(pull, "COMMENTED", "Any news?")
    (request,) = await change_requests(api, pull.number)
    assert (request.person, request.text) == ("mo", "Rename it\n\napp.py:1: Here")


async def test_a_forks_files_are_paged_and_its_head_is_fetched(project, api, team):
    files = {f"f{n}.py": "line\n" for n in range(120)} | {"logo.png": b"\0", "big.txt": "line\n" * 9000}
    pull = project.open_pull("Change", files, by="eve", fork=True)
    read = await read_files(api, pull.number)
    assert (read.count, read.added, read.left_out) == (122, 9120, 2)
    assert await team.forge.fetch_pull(pull.number) == pull.head
