"""A repository with no forge around it: a folder, bare or checked out, or any git URL."""

from pathlib import Path

from agents.forge.checkout import Checkout, checkout_of
from agents.forge.refusals import BaseMoved, NotYet
from agents.forge.remote import Remote
from agents.forge.source import Source
from agents.workspace.repository import Repository
from config.problem import Problem


class PlainGit:
    def __init__(self, source: Source, repository: Repository) -> None:
        self._folder = Path(source.location) if source.kind == "path" else None
        self._repository = repository
        self._remote = Remote(source.location, repository)

    async def fetch(self) -> None:
        await self._remote.fetch()

    async def tip(self, branch: str) -> str | None:
        return await self._remote.tip(branch)

    async def deliver(self, branch: str, commit: str) -> None:
        if checkout := await self._checkout_of(branch):
            await self.fetch()
            if await self._remote.tip(branch) == commit:
                return
            raise NotYet(
                f"{branch} is checked out in {checkout.path}, so it can't be updated. "
                "Switch to another branch there."
            )
        await self._remote.deliver(branch, commit)

    async def merge(self, target: str, expected: str, commit: str, *, branch: str) -> str:
        await self.fetch()
        if not await self._repository.is_ancestor(expected, commit):
            raise Problem(f"{commit[:7]} doesn't contain {expected[:7]}, so it would rewrite {target}.")
        tip = await self._remote.tip(target)
        if tip is None:
            raise NotYet(f"The branch {target} is gone from the repository. Restore it, or cancel the card.")
        if await self._repository.is_ancestor(commit, tip):
            return commit
        if tip != expected:
            raise BaseMoved(target)
        if checkout := await self._checkout_of(target):
            try:
                await checkout.fast_forward(self._repository.path, expected, commit)
            finally:
                await self.fetch()
        elif not await self._remote.swap(target, expected, commit):
            raise BaseMoved(target)
        return commit

    async def withdraw(self, branch: str, commit: str) -> bool:
        try:
            return not await self._checkout_of(branch) and await self._remote.withdraw(branch, commit)
        except NotYet:
            return False

    async def _checkout_of(self, branch: str) -> Checkout | None:
        if self._folder is None:
            return None
        if not self._folder.is_dir():
            raise NotYet(f"{self._folder} is gone. Put the repository back there.")
        return await checkout_of(self._folder, branch)
