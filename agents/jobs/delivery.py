"""Jobs that write to the repository behind a team's clone, and what they must know first."""

import asyncio

from agents.forge.refusals import BaseMoved, BranchTaken
from agents.jobs.job import Job, Site
from config.value import Value

_WORKFLOWS = (".github/workflows", ".github/actions")


class Tip(Job):
    branch: str

    async def run(self, site: Site) -> str | None:
        await site.forge.fetch()
        return await site.forge.tip(self.branch)


class WorkflowChanges(Job):
    """The workflow files that a push would bring: as they are neither on the base nor on the branch."""

    base: str
    commit: str
    branch: str

    async def run(self, site: Site) -> tuple[str, ...]:
        repository = site.workspace.repository
        fork, tip = await repository.merge_base(self.base, self.commit), await site.forge.tip(self.branch)
        differing = []
        for other in filter(None, (fork, tip)):
            listed = await repository.run(
                "diff-tree", "-r", "-z", "--name-only", other, self.commit, "--", *_WORKFLOWS
            )
            differing.append({*listed.text.split("\0")} - {""})
        return tuple(sorted(set.intersection(*differing)))


class Deliver(Job):
    branch: str
    commit: str

    async def run(self, site: Site) -> None:
        await site.forge.deliver(self.branch, self.commit)


class Withdraw(Job):
    branch: str
    commit: str

    async def run(self, site: Site) -> bool:
        return await site.forge.withdraw(self.branch, self.commit)


class Landing(Value):
    commit: str
    tree: str
    tested_tree: str


class Land(Job):
    """Gives None if the target, or our branch, has moved since the test."""

    target: str
    expected: str
    tested: str
    branch: str

    async def run(self, site: Site) -> Landing | None:
        try:
            commit = await site.forge.merge(self.target, self.expected, self.tested, branch=self.branch)
        except (BaseMoved, BranchTaken):
            return None
        tree, tested_tree = await asyncio.gather(
            *map(site.workspace.repository.tree_id, (commit, self.tested))
        )
        return Landing(commit=commit, tree=tree, tested_tree=tested_tree)
