import asyncio
import socket

import pytest

from agents.workspace.changes import Identity
from agents.workspace.repository import Conflict, Repository
from agents.workspace.source import relative_to_source
from config.problem import Problem, Transient
from config.redaction import Redactor
from tests.support.repos import commit, git, make_repo


async def test_a_bad_source_is_named_with_its_remedy(tmp_path):
    (tmp_path / "plain").mkdir()
    (tmp_path / "empty").mkdir()
    git(tmp_path / "empty", "init")
    repository = Repository(tmp_path / "team/clone.git")
    for name, said in [("nowhere", "nothing at"), ("plain", "not a git repository"), ("empty", "no commits")]:
        with pytest.raises(Problem, match=said):
            await repository.fetch(str(tmp_path / name))


async def test_a_server_that_is_down_is_transient_and_its_password_is_not_shown(tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Transient) as raised:
            url = f"http://ada:hunter2@127.0.0.1:{closed.getsockname()[1]}/x.git"
            await Repository(tmp_path / "clone.git").fetch(url)
    assert "hunter2" not in str(raised.value)


async def test_fetches_at_once_agree_and_a_deleted_branch_is_forgotten(team):
    git(team.source, "branch", "topic")
    await asyncio.gather(*(team.head() for _ in range(4)))
    assert await team.repository.branches() == ["main", "topic"]
    git(team.source, "branch", "-D", "topic")
    await team.head()
    assert await team.repository.branches() == ["main"]


async def test_the_clone_shares_no_file_with_the_source(team):
    await team.head()
    assert all(path.stat().st_nlink == 1 for path in (team.repository.path / "objects").glob("*/*"))


async def test_the_default_branch_is_the_sources_even_when_its_head_is_detached(tmp_path):
    source = make_repo(tmp_path / "source", {"a": "1"}, branch="trunk")
    git(source, "branch", "another")
    repository = Repository(tmp_path / "clone.git")
    await repository.fetch(str(source))
    git(source, "checkout", "--detach")
    detached = commit(source, {"a": "2"})
    await repository.fetch(str(source))
    assert await repository.default_branch() == "trunk"
    assert await repository.resolve("HEAD") == detached


async def test_the_branch_that_a_person_has_checked_out_is_not_the_default(team, tmp_path):
    git(team.source, "checkout", "-b", "release")
    await team.head()
    assert await team.repository.default_branch() == "main"

    git(tmp_path, "clone", "--bare", str(team.source), "bare.git")
    git(tmp_path, "clone", "bare.git", "copy")
    git(tmp_path / "copy", "checkout", "main")
    for source in ("bare.git", "copy"):
        await team.repository.fetch(str(tmp_path / source))
        assert await team.repository.default_branch() == "release"


async def test_branches_tags_hashes_and_ancestors_resolve(team):
    first = await team.head()
    git(team.source, "tag", "-a", "v1", "-m", "One")
    git(team.source, "update-ref", "refs/remotes/origin/main", first)
    second = await team.commit({"b": "b"})
    expected = {"main": second, "v1": first, "main~1": first, "HEAD^": first, first[:8]: first}
    for ref, sha in (expected | {"origin/main": first, "refs/heads/main": second}).items():
        assert await team.repository.resolve(ref) == sha, ref


@pytest.mark.parametrize("ref", ["mian", "--all", "main~9", "main:a.txt", "", "a\nmain", ":/Start"])
async def test_an_unknown_ref_is_a_problem(team, ref):
    await team.head()
    with pytest.raises(Problem, match="Did you mean main" if ref == "mian" else "no branch, tag or commit"):
        await team.repository.resolve(ref)


async def test_files_changes_and_log_keep_odd_names_whole(team):
    base = await team.head()
    name = 'dir/naïve "x"\t.txt'
    head = await team.commit({name: "x\ny\n", "a.txt": None, "logo": b"\0\1", ".gitignore": "x\n"}, "Odd ✓")
    repository = team.repository
    assert {
        (c.path, c.status, c.added, c.removed, c.binary) for c in await repository.changes(base, head)
    } == {
        (name, "added", 2, 0, False),
        ("a.txt", "deleted", 0, 5, False),
        ("logo", "added", 0, 0, True),
        (".gitignore", "modified", 1, 1, False),
    }
    (entry,) = [entry for entry in await repository.files(head) if entry.path == name]
    assert await repository.read_blobs([entry.blob]) == {entry.blob: b"x\ny\n"}
    assert [await repository.read(head, path) for path in (name, "dir", "a.txt")] == [b"x\ny\n", None, None]
    assert [(c.sha, c.subject) for c in await repository.log(head, since=base, limit=9)] == [(head, "Odd ✓")]
    assert "-three" in await repository.diff(base, head)


async def test_combining_fast_forwards_merges_across_a_rename_or_names_the_conflict(team):
    repository, base = team.repository, await team.head()
    text = "one\ntwo\nthree\nfour\nfive\n"
    ours = await repository.amend(base, {"a.txt": None, "b.txt": text.replace("one", "1").encode()}, "Ours")
    theirs = await repository.amend(base, {"a.txt": text.replace("five", "5").encode()}, "Theirs")
    rival = await repository.amend(base, {"a.txt": text.replace("five", "V").encode()}, "Rival")
    assert await repository.combine(base, theirs, "Merge") == theirs
    merged = await repository.combine(ours, theirs, "Merge")
    assert await repository.read(merged, "b.txt") == b"1\ntwo\nthree\nfour\n5\n"
    assert git(repository.path, "log", "-1", "--format=%P", merged).split() == [ours, theirs]
    with pytest.raises(Conflict) as conflict:
        await repository.combine(theirs, rival, "Merge")
    assert conflict.value.paths == ("a.txt",)


async def test_reverting_a_merge_keeps_what_came_after(team):
    repository, base = team.repository, await team.head()
    ours = await repository.amend(base, {"ours": b"1"}, "Ours")
    merged = await repository.combine(ours, await repository.amend(base, {"bad": b"1"}, "Bad"), "Merge")
    later = await repository.amend(merged, {"later": b"1"}, "Later")
    reverted = await repository.revert(later, merged, "Revert")
    assert [(c.path, c.status) for c in await repository.changes(ours, reverted)] == [("later", "added")]
    with pytest.raises(Conflict):
        await repository.revert(await repository.amend(merged, {"bad": b"2"}, "Edit"), merged, "Revert")


async def test_a_squash_has_the_same_tree_and_the_given_author(team):
    base = await team.head()
    await team.commit({"b": "1"})
    head = await team.commit({"c": "1"})
    squashed = await team.repository.squash(base, head, "All", Identity(name="Ada", email="ada@example.org"))
    assert await team.repository.tree_id(squashed) == await team.repository.tree_id(head)
    assert [c.author for c in await team.repository.log(squashed, since=base, limit=9)] == ["Ada"]


@pytest.mark.parametrize("path", ["../x", ".git/config", "/x", "a/.GIT/x"])
async def test_an_amendment_stays_in_the_repository(team, path):
    with pytest.raises(Problem, match="not a path inside"):
        await team.repository.amend(await team.head(), {path: b"x"}, "Escape")


async def test_only_unmerged_work_is_saved_and_the_bundle_can_be_fetched(team, tmp_path):
    base, bundle = await team.head(), tmp_path / "saved/work.bundle"
    await team.repository.keep("api-1", base)
    assert await team.repository.save_unmerged(bundle) == []
    assert not bundle.exists()
    work = await team.repository.amend(base, {"b": b"b"}, "Work")
    await team.repository.keep("api-2", work)
    assert await team.repository.save_unmerged(bundle) == ["api-2"]
    git(team.source, "fetch", str(bundle), "refs/patchroom/api-2")
    assert git(team.source, "rev-parse", "FETCH_HEAD") == work


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("https://example.org/acme/api.git", "https://example.org/acme/lib"),
        ("git@example.org:acme/api", "git@example.org:acme/lib"),
        ("git@example.org:api", "git@example.org:lib"),
    ],
)
def test_a_submodules_url_is_relative_to_its_parents(source, expected):
    assert relative_to_source(source, "../lib") == expected


async def test_a_secret_never_enters_a_commit_message(tmp_path):
    repository = Repository(tmp_path / "clone.git", Redactor(["hunter2-hunter2"]))
    await repository.fetch(str(make_repo(tmp_path / "source", {})))
    made = await repository.amend(
        await repository.resolve("main"), {"a": b"a"}, "Sign in with hunter2-hunter2"
    )
    assert (await repository.log(made, limit=1))[0].subject == "Sign in with [redacted]"
