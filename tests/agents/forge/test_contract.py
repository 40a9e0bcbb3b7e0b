"""What every forge promises."""

from contextlib import suppress

import pytest

from agents.forge.forge import open_forge
from agents.forge.refusals import BaseMoved, BranchTaken, NotYet
from agents.forge.source import Source
from agents.workspace.repository import Repository
from config.problem import Problem
from config.settings import Settings
from tests.support.repos import git

BRANCH = "patchroom/api-1"


class Team:
    """The source is the same bare repository each time, reached in another way."""

    def __init__(self, kind, github, project, folder):
        self.project, self.kind = project, kind
        self.clone = Repository(folder / "clone.git")
        self.folder = project.bare
        if kind == "checkout":
            self.folder = folder / "checkout"
            git(folder, "clone", project.bare, self.folder)
        source = {
            "url": Source(kind="url", location=f"file://{project.bare}"),
            "github": Source(kind="github", location=project.name),
        }.get(kind, Source(kind="path", location=str(self.folder)))
        self.forge = open_forge(source, self.clone, Settings(github=github.settings()))

    def tip(self, branch):
        return git(self.folder, "for-each-ref", "--format=%(objectname)", f"refs/heads/{branch}")

    def person_commits(self, branch):
        sha = git(self.folder, "commit-tree", "-p", branch, "-m", "Mine", f"{branch}^{{tree}}")
        git(self.folder, "update-ref", f"refs/heads/{branch}", sha)
        self.project.pushed()
        return sha

    async def change(self, parent, text):
        return await self.clone.amend(parent, {"app.py": text.encode()}, text)

    async def offer(self, commit):
        if self.kind == "github":
            await self.forge.propose(BRANCH, commit, "main", "Fix", "Text", draft=False)
        await self.forge.deliver(BRANCH, commit)

    async def merge(self, expected, commit):
        for _ in range(2):
            with suppress(NotYet):
                return await self.forge.merge("main", expected, commit, branch=BRANCH)
        return await self.forge.merge("main", expected, commit, branch=BRANCH)


@pytest.fixture(params=["checkout", "bare", "url", "github"])
async def team(request, github, project, tmp_path):
    team = Team(request.param, github, project, tmp_path)
    await team.forge.fetch()
    team.base = await team.clone.resolve("main")
    team.fix = await team.change(team.base, "fixed")
    return team


async def test_a_change_is_delivered_replaced_merged_and_withdrawn_and_every_call_can_be_repeated(team):
    await team.offer(await team.change(team.base, "first try"))
    await team.offer(team.fix)
    await team.offer(team.fix)
    assert (team.tip(BRANCH), team.tip("main")) == (team.fix, team.base)
    landed = await team.merge(team.base, team.fix)
    assert landed == team.tip("main") == await team.clone.resolve("main")
    assert await team.clone.tree_id(landed) == await team.clone.tree_id(team.fix)
    later = team.person_commits("main")
    assert await team.merge(team.base, team.fix) == landed
    assert await team.forge.withdraw(BRANCH, team.fix)
    assert await team.forge.withdraw(BRANCH, team.fix)
    assert (team.tip(BRANCH), team.tip("main")) == ("", later)


async def test_only_a_commit_tested_on_the_present_base_is_merged(team):
    await team.offer(team.fix)
    moved = team.person_commits("main")
    with pytest.raises(BaseMoved):
        await team.merge(team.base, team.fix)
    with pytest.raises(Problem, match="doesn't contain"):
        await team.merge(moved, team.fix)
    assert team.tip("main") == moved
    combined = await team.clone.combine(moved, team.fix, "Merge main")
    assert await team.merge(moved, combined) == team.tip("main") != moved


async def test_a_persons_commits_on_our_branch_are_never_dropped(team):
    await team.offer(team.fix)
    theirs = team.person_commits(BRANCH)
    other = await team.change(team.base, "another way")
    with pytest.raises(BranchTaken):
        await team.forge.deliver(BRANCH, other)
    assert not await team.forge.withdraw(BRANCH, team.fix)
    on_top = await team.change(theirs, "on top")
    await team.forge.deliver(BRANCH, on_top)
    with pytest.raises(BranchTaken):
        await team.forge.deliver(BRANCH, other)
    with pytest.raises(Problem, match="not the team's branch"):
        await team.forge.deliver("release", on_top)
    assert (team.tip(BRANCH), team.tip("main")) == (on_top, team.base)
