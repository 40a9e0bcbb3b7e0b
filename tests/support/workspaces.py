"""A workspace on a new repository, in one call."""

from contextlib import asynccontextmanager

from agents.workspace.workspace import Workspace
from config.build import Build
from tests.support.repos import commit, make_repo


class Team:
    """A person's repository and the workspace that clones it."""

    def __init__(self, folder, files, **options):
        self.source = make_repo(folder / "my project", files)
        self.workspace = Workspace(folder / "team", **options)
        self.repository = self.workspace.repository

    async def head(self):
        await self.repository.fetch(str(self.source))
        return await self.repository.resolve("HEAD")

    async def commit(self, files, message="Change files"):
        commit(self.source, files, message)
        return await self.head()

    async def recipe(self, **build):
        return await self.workspace.recipe(await self.head(), Build(**build))

    @asynccontextmanager
    async def tree(self, **build):
        head = await self.head()
        async with self.workspace.tree(head, await self.workspace.recipe(head, Build(**build))) as tree:
            yield tree

    async def run(self, command, **build):
        async with self.tree(**build) as tree:
            return await tree.run(command)
