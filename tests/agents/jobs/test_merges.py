import asyncio
from types import SimpleNamespace

from agents.jobs.github import ReadLanded, Restyle
from agents.jobs.job import Site
from agents.jobs.performing import workspace_at
from agents.workspace.workspace import Workspace
from config.settings import Settings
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


async def test_a_secret_reaches_no_shamessage(tmp_path):
    """A Temporal worker doesn't know the bots' own secrets, so a restyled message is redacted again."""
    repo, base, _ = await diverged(tmp_path)
    settings = Settings(github={"token": "quince-and-medlar"})
    at_worker = workspace_at(tmp_path / "team", Settings(model_api_key="sloe-and-damson")).repository
    await at_worker.fetch(str(repo))
    made = await at_worker.amend(base, {"d": b"1"}, "Drop sloe-and-damson\n\nAnd quince-and-medlar")
    site = Site(None, settings, None, workspace_at(tmp_path / "team", settings), SimpleNamespace(tip=no_tip))
    job = Restyle(branch="patchroom/a-1", base=base, start=base, commit=made, author="", sign_off=False)
    for sha, secrets in (made, ["sloe"]), (await job.run(site), ["sloe", "quince"]):
        message = git(at_worker.path, "log", "-1", "--format=%B", sha)
        assert message.count("redacted") == len(secrets) and not any(word in message for word in secrets)


async def no_tip(_):
    return None
