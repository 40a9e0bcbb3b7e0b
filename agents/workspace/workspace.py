"""A team's folder: its clone, its cached environments, and the trees in use."""

import asyncio
import hashlib
import json
import os
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from fnmatch import translate
from pathlib import Path

from agents.jobs.channel import Progress, silently
from agents.workspace.checkout import check_out
from agents.workspace.detection.resolve import resolve_recipe
from agents.workspace.environment import Environment, seal, untracked_in
from agents.workspace.folder import erase, reporting
from agents.workspace.locks import locked, try_lock
from agents.workspace.recipe import Recipe
from agents.workspace.repository import SUBMODULE, Repository
from agents.workspace.sandbox import Mount, sandbox_problem
from agents.workspace.setup import run_setup, secret_parts
from agents.workspace.shell import Shell
from agents.workspace.site import in_thread, new_site
from agents.workspace.toolchains import host_toolchains
from agents.workspace.tree import Tree
from config.build import Build
from config.problem import Problem
from config.redaction import Redactor, start_of

ENVIRONMENTS_KEPT = 5


class Workspace:
    def __init__(
        self,
        root: Path,
        *,
        sandboxed: bool = True,
        credentials: Mapping[str, str] | None = None,
        redactor: Redactor | None = None,
    ) -> None:
        self.root = root.resolve()
        self.repository = Repository(self.root / "repository.git", redactor)
        self.cache = self.root / "cache"
        self.sandboxed = sandboxed
        self._credentials = credentials or {}
        self._trees = self.root / "trees"
        self._environments = self.root / "environments"
        self._objects = self.repository.path / "objects"
        self._sandbox_works = False

    async def recipe(self, commit: str, build: Build) -> Recipe:
        return await resolve_recipe(self.repository, commit, build)

    async def setup_changes(self, recipe: Recipe, base: str, head: str) -> list[str]:
        before, after = await self._inputs(recipe, base), await self._inputs(recipe, head)
        return sorted({path for path, _ in before.items() ^ after.items()})

    @asynccontextmanager
    async def tree(
        self, commit: str, recipe: Recipe, *, environment_of: str | None = None, progress: Progress = silently
    ) -> AsyncIterator[Tree]:
        """If the environment is not cached, set-up runs the code of `environment_of or commit`. So for a
        change that nobody has approved, pass its base."""
        await self._check_host()
        async with AsyncExitStack() as stack:
            environment = None
            if recipe.setup:
                cached = self._environment(environment_of or commit, recipe, progress)
                environment = await stack.enter_async_context(cached)
            site = await stack.enter_async_context(new_site(self._trees, sandboxed=self.sandboxed))
            checkout = await check_out(self.repository, commit, site)
            notes = "".join(
                f"\nThe submodule {path} is empty: it could not be fetched." for path in checkout.absent
            )
            added: list[str] = []
            mounts: list[Mount] = []
            if environment:
                with reporting("lay the environment over the tree"):
                    added, mounts = await in_thread(environment.install, site, checkout.blobs)
                added += environment.manifest.compiled
                if environment.manifest.compiled and not recipe.compile:
                    notes += (
                        f"\nWhat set-up compiled ({environment.manifest.compiled[0]}) is not kept from"
                        " one commit to the next. Say how to rebuild it with `!set compile COMMAND`."
                    )
            yield Tree(self.repository, checkout, Shell(site, recipe, self._objects, mounts), added, notes)

    async def remove(self) -> None:
        await in_thread(erase, self.root)

    async def _check_host(self) -> None:
        if not self._sandbox_works:
            await asyncio.to_thread(host_toolchains)
            if self.sandboxed and (problem := await asyncio.to_thread(sandbox_problem)):
                raise Problem(problem)
            self._sandbox_works = True

    async def _inputs(self, recipe: Recipe, commit: str) -> dict[str, str]:
        if not recipe.setup:
            return {}
        patterns = [translate(p) if "/" in p else f"(?:.*/)?(?=[^/]*$){translate(p)}" for p in recipe.inputs]
        matches = re.compile("|".join(patterns) or "$^").match
        files = await self.repository.files(commit)
        return await asyncio.to_thread(
            lambda: {e.path: e.blob for e in files if e.mode == SUBMODULE or matches("/" + e.path)}
        )

    @asynccontextmanager
    async def _environment(
        self, commit: str, recipe: Recipe, progress: Progress
    ) -> AsyncIterator[Environment]:
        """The shared lock keeps it from being evicted while a tree uses it."""
        steps = [recipe.before_setup, recipe.setup, recipe.after_setup, recipe.env, recipe.credentials]
        host = [self.sandboxed, host_toolchains().builds]
        identity = json.dumps([steps, host, await self._inputs(recipe, commit)], sort_keys=True)
        folder = self._environments / hashlib.sha256(identity.encode()).hexdigest()[:20]
        while True:
            with try_lock(folder, shared=True) as held:
                if held:
                    os.utime(folder)
                    yield await asyncio.to_thread(Environment.load, folder)
                    return
            async with locked(folder.with_suffix(".lock")):
                if not folder.exists():
                    await self._set_up(commit, recipe, folder, progress)
            await asyncio.sleep(0.01)

    async def _set_up(self, commit: str, recipe: Recipe, folder: Path, progress: Progress) -> None:
        if unknown := [name for name in recipe.credentials if name not in self._credentials]:
            raise Problem(
                f"Set-up needs {', '.join(unknown)}. Add it to `registry_credentials` in patchroom.yaml."
            )
        credentials = {name: self._credentials[name] for name in recipe.credentials}
        progress(f"Setting up: {start_of(recipe.setup, 80)}")
        async with new_site(self._trees, sandboxed=self.sandboxed) as site:
            blobs = (await check_out(self.repository, commit, site)).blobs
            await run_setup(site, self._objects, recipe, credentials, progress)
            untracked = await in_thread(untracked_in, site.tree, blobs)
            for command in recipe.warm_up if site.sandboxed else ():
                progress("Setting up: compiling what later commits can reuse")
                shell = Shell(site, recipe, self._objects, [Mount(site.env, site.inside / "env", True)])
                await shell.run(command, {}, silently)
            with reporting("keep what set-up made"):
                sealed = await in_thread(seal, site, recipe, untracked, blobs, secret_parts(credentials))
            by_use = sorted(self._environments.glob("*/"), key=lambda other: -other.stat().st_mtime)
            for old in by_use[ENVIRONMENTS_KEPT - 1 :]:
                with try_lock(old) as unused:
                    if unused:
                        # Erased with the site, so a crash cannot leave half an environment in the cache.
                        old.rename(site.root / old.name)
            sealed.rename(folder)
