"""Jobs on a team's clone and on the repository behind it."""

import asyncio
from contextlib import suppress

from agents.jobs.job import Job, Site
from agents.workspace.changes import Commit, FileChange
from agents.workspace.recipe import Recipe
from config.build import Build
from config.problem import Problem
from config.value import Value

LONGEST_DIFF = 1_000_000
_MOST_FILES = 500


class Clone(Job):
    async def run(self, site: Site) -> None:
        from agents.workspace.sandbox import sandbox_problem

        if site.settings.sandbox != "none" and (problem := await asyncio.to_thread(sandbox_problem)):
            raise Problem(problem)
        await site.forge.fetch()


class Base(Value):
    branch: str
    commit: str
    recipe: Recipe


class FetchBase(Job):
    branch: str
    build: Build

    async def run(self, site: Site) -> Base:
        await site.forge.fetch()
        repository = site.workspace.repository
        branch = self.branch or await repository.default_branch()
        commit = await repository.resolve(branch)
        return Base(branch=branch, commit=commit, recipe=await site.workspace.recipe(commit, self.build))


class Resolve(Job):
    ref: str

    async def run(self, site: Site) -> str:
        return await site.workspace.repository.resolve(self.ref)


class TreeOf(Job):
    commit: str

    async def run(self, site: Site) -> str:
        return await site.workspace.repository.tree_id(self.commit)


class Contains(Job):
    commit: str
    ancestor: str

    async def run(self, site: Site) -> bool:
        return await site.workspace.repository.is_ancestor(self.ancestor, self.commit)


class MergeBase(Job):
    one: str
    other: str

    async def run(self, site: Site) -> str | None:
        return await site.workspace.repository.merge_base(self.one, self.other)


class Size(Value):
    files: int
    added: int
    removed: int


class Difference(Value):
    size: Size
    changes: tuple[FileChange, ...]
    diff: str
    whole: bool


class KeepPatch(Job):
    """Keeps the commit in the clone under a name, and reads what it adds to the base."""

    name: str
    base: str
    commit: str

    async def run(self, site: Site) -> Difference:
        repository = site.workspace.repository
        fork = await repository.merge_base(self.base, self.commit)
        if fork is None:
            raise Problem("That branch shares no history with the base branch. Branch off the base.")
        _, changes, diff = await asyncio.gather(
            repository.keep(self.name, self.commit),
            repository.changes(fork, self.commit),
            repository.diff(fork, self.commit),
        )
        added, removed = sum(c.added for c in changes), sum(c.removed for c in changes)
        return Difference(
            size=Size(files=len(changes), added=added, removed=removed),
            changes=tuple(changes[:_MOST_FILES]),
            diff=diff[:LONGEST_DIFF],
            whole=len(diff) <= LONGEST_DIFF,
        )


class Combination(Value):
    commit: str | None
    conflicts: tuple[str, ...] = ()


class Combine(Job):
    """With a name, the result is kept under it."""

    name: str | None
    base: str
    head: str
    message: str

    async def run(self, site: Site) -> Combination:
        from agents.workspace.repository import Conflict

        try:
            commit = await site.workspace.repository.combine(self.base, self.head, self.message)
        except Conflict as conflict:
            return Combination(commit=None, conflicts=tuple(conflict.paths))
        if self.name:
            await site.workspace.repository.keep(self.name, commit)
        return Combination(commit=commit)


class Revert(Job):
    """Gives None if later commits conflict with the revert."""

    base: str
    culprit: Commit

    async def run(self, site: Site) -> str | None:
        from agents.workspace.repository import Conflict

        sha, subject = self.culprit.sha, self.culprit.subject
        message = f'Revert "{subject}"\n\nThis reverts commit {sha}, which broke the gate.'
        try:
            return await site.workspace.repository.revert(self.base, sha, message)
        except Conflict:
            return None


class Undo(Job):
    """Reverts all that took a branch from `since` to `commit`. Gives `base` if none of it is left."""

    base: str
    since: str
    commit: str
    message: str

    async def run(self, site: Site) -> str:
        repository = site.workspace.repository
        as_one = await repository.squash(self.since, self.commit, self.message)
        undone = await repository.revert(self.base, as_one, self.message)
        return (
            self.base if await repository.tree_id(undone) == await repository.tree_id(self.base) else undone
        )


class SetupChanges(Job):
    recipe: Recipe
    base: str
    head: str

    async def run(self, site: Site) -> list[str]:
        return await site.workspace.setup_changes(self.recipe, self.base, self.head)


class Dismantle(Job):
    """Removes the workspace. Gives the bundle that holds its unmerged commits, if it had any."""

    alone = True

    save_as: str | None

    async def run(self, site: Site) -> str | None:
        bundle = site.home.saved / self.save_as if self.save_as else None
        if bundle and not bundle.exists() and site.workspace.repository.path.exists():
            # Only so that what was merged by hand isn't saved too. The repository may be gone.
            with suppress(Problem):
                await site.forge.fetch()
            bundle.parent.mkdir(exist_ok=True)
            await site.workspace.repository.save_unmerged(bundle)
        await site.workspace.remove()
        return str(bundle) if bundle and bundle.exists() else None
