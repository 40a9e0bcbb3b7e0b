import asyncio

from agents.jobs.github import ReadLanded
from agents.jobs.job import Site
from agents.workspace.workspace import Workspace
from tests.support.repos import commit, git, make_repo


async def diverged(tmp_path):
    """Returns the repository, a base that has moved on, and the tip of a branch with two commits."""
    repo = make_repo(tmp_path / "repo", {"a": "1"})
    git(repo, "switch", "-qc", "work")
    commit(repo, {"b": "1"}, "Add b")
    head = commit(repo, {"c": "1"}, "Add c")
    git(repo, "switch", "-q", "main")
    return repo, commit(repo, {"a": "2"}, "Change a"), head


async def test_combining_the_same_commits_again_gives_the_same_commit(tmp_path):
    repo, base, head = await diverged(tmp_path)
    repository = Workspace(tmp_path / "team").repository
    await repository.fetch(str(repo))
    first = await repository.combine(base, head, "Merge")
    await asyncio.sleep(1.1)
    assert await repository.combine(base, head, "Merge") == first


async def test_the_base_before_a_merge_is_found_whatever_the_method(tmp_path):
    repo, base, head = await diverged(tmp_path)
    site = Site(None, None, None, Workspace(tmp_path / "team"))
    for steps in (
        [("merge", "-m", "Merge", "work")],
        [("merge", "--squash", "work"), ("commit", "-m", "Add c")],
        [("cherry-pick", "main..work")],
    ):
        git(repo, "reset", "-q", "--hard", base)
        for step in steps:
            git(repo, *step)
        await site.workspace.repository.fetch(str(repo))
        assert (await ReadLanded(commit=git(repo, "rev-parse", "main"), tested=head).run(site)).parent == base
