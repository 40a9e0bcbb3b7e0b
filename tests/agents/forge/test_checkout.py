"""A person's checkout is never harmed."""

import subprocess
from types import SimpleNamespace

import pytest

from agents.forge.plain import PlainGit
from agents.forge.refusals import NotYet
from agents.forge.source import Source
from agents.workspace.repository import Repository
from tests.support.repos import commit, git, make_repo

BRANCH = "patchroom/api-1"


@pytest.fixture
def home(tmp_path):
    return make_repo(tmp_path / "my api", {"app.py": "old\n", "notes.txt": "notes\n", ".gitignore": ".env\n"})


async def prepare(source, tmp_path):
    clone = Repository(tmp_path / "clone.git")
    forge = PlainGit(Source(kind="path", location=str(source)), clone)
    await forge.fetch()
    base = await clone.resolve("main")
    fix = await clone.amend(base, {"app.py": b"new\n", "added.py": b"added\n", ".env": b"ours\n"}, "Fix")
    return SimpleNamespace(
        forge=forge,
        clone=clone,
        base=base,
        fix=fix,
        merge=lambda: forge.merge("main", base, fix, branch=BRANCH),
    )


@pytest.fixture
async def team(home, tmp_path):
    return await prepare(home, tmp_path)


async def test_a_merge_updates_the_files_and_keeps_unrelated_work(home, team):
    (home / "notes.txt").write_text("mine\n")
    git(home, "config", "branch.main.mergeoptions", "--squash --no-ff")
    hook = home / ".git/hooks/post-merge"
    hook.write_text("#!/bin/sh\ntouch hooked\n")
    hook.chmod(0o755)
    assert await team.merge() == team.fix == git(home, "rev-parse", "HEAD")
    assert (home / "app.py").read_text() == "new\n"
    assert git(home, "status", "--porcelain") == "M notes.txt"


@pytest.mark.parametrize("name", ["app.py", "added.py", ".env"])
async def test_a_merge_waits_for_a_changed_untracked_or_ignored_file(home, team, name):
    git(home, "config", "receive.denyCurrentBranch", "updateInstead")
    git(home, "config", "merge.autoStash", "true")
    (home / name).write_text("mine\n")
    with pytest.raises(NotYet, match=f"my api: {name}. Commit, stash or move"):
        await team.merge()
    assert (home / name).read_text() == "mine\n"
    assert git(home, "rev-parse", "HEAD") == team.base
    git(home, "stash", "--all")
    assert await team.merge() == team.fix


@pytest.mark.parametrize(
    ("command", "doing"),
    [
        (["rebase", "--root", "--exec", "false"], "rebase"),
        (["merge", "--no-ff", "--no-commit", "side"], "merge"),
        (["bisect", "start"], "bisect"),
    ],
)
async def test_a_merge_waits_for_what_is_in_progress_in_any_worktree(home, team, tmp_path, command, doing):
    git(home, "switch", "-c", "side")
    commit(home, {"side.txt": "side\n"})
    git(home, "worktree", "add", tmp_path / "other", "main")
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.org"]
    subprocess.run(["git", *identity, *command], cwd=tmp_path / "other", capture_output=True)
    with pytest.raises(NotYet, match=f"A {doing} is in progress in .*other"):
        await team.merge()
    assert git(home, "rev-parse", "main") == team.base


async def test_a_merge_goes_to_the_worktree_that_has_the_branch(home, team, tmp_path):
    git(home, "switch", "-c", "side")
    git(home, "worktree", "add", tmp_path / "other", "main")
    await team.merge()
    assert (tmp_path / "other/app.py").read_text() == "new\n"
    assert (home / "app.py").read_text() == "old\n"


async def test_a_checkout_on_another_branch_is_not_touched(home, team):
    git(home, "switch", "-c", "side")
    (home / "app.py").write_text("mine\n")
    await team.merge()
    assert git(home, "rev-parse", "main") == team.fix
    assert (home / "app.py").read_text() == "mine\n"


async def test_a_checkout_with_its_git_folder_elsewhere_is_updated(home, tmp_path):
    git(home, "init", "--separate-git-dir", tmp_path / "elsewhere")
    await (await prepare(home, tmp_path)).merge()
    assert (home / "app.py").read_text() == "new\n"


async def test_a_busy_index_makes_the_merge_wait(home, team):
    (home / ".git/index.lock").touch()
    with pytest.raises(NotYet, match=r"index\.lock"):
        await team.merge()


async def test_our_branch_is_left_alone_while_a_person_is_on_it(home, team):
    git(home, "config", "receive.denyCurrentBranch", "updateInstead")
    await team.forge.deliver(BRANCH, team.fix)
    git(home, "switch", BRANCH)
    await team.forge.deliver(BRANCH, team.fix)
    with pytest.raises(NotYet, match="is checked out in"):
        await team.forge.deliver(BRANCH, await team.clone.amend(team.fix, {"app.py": b"newer\n"}, "More"))
    assert not await team.forge.withdraw(BRANCH, team.fix)
    assert git(home, "rev-parse", "HEAD") == team.fix


async def test_a_bare_repositorys_own_hook_can_refuse_the_merge(home, tmp_path):
    git(tmp_path, "clone", "--bare", home, "bare.git")
    hook = tmp_path / "bare.git/hooks/pre-receive"
    hook.write_text("#!/bin/sh\necho main is frozen\nexit 1\n")
    hook.chmod(0o755)
    with pytest.raises(NotYet, match="main is frozen"):
        await (await prepare(tmp_path / "bare.git", tmp_path)).merge()
