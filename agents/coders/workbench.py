"""Carries out a model's tool calls in one tree. Every result is bounded, and fenced as data."""

import asyncio
import fnmatch
import posixpath
import shlex
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import accumulate

from agents.coders.edits import lines_of, numbered, replaced, rewritten
from agents.coders.prompts import fence, one_line, render
from agents.coders.tool import Tool
from agents.coders.tools import Delete, Edit, Grep, Read, Run, Search, Write
from agents.jobs.channel import Channel
from agents.search.locate import locate_commit
from agents.workspace.recipe import Recipe
from agents.workspace.tree import Tree
from agents.workspace.workspace import Workspace
from config.problem import Problem

LARGEST_FILE = 10_000_000
LONGEST_RESULT = 12_000
_MOST_MATCHES = 200
_WIDEST_MATCH = 250
_AROUND_AN_EDIT = 3


@dataclass
class Workbench:
    workspace: Workspace
    recipe: Recipe
    base: str
    tree: Tree
    paths: list[str]
    channel: Channel
    commands_run: int = 0

    async def use(self, tool: Tool) -> str:
        if any("\0" in value for key, value in tool if key in ("path", "pattern", "command")):
            raise Problem("A path, a pattern or a command can't hold a NUL character.")
        match tool:
            case Search():
                return await self._search(tool)
            case Grep():
                return await self._grep(tool)
            case Read():
                self.channel.progress(f"reading {one_line(tool.path)}")
                return await asyncio.to_thread(self.show, tool.path, tool.start, tool.lines)
            case Edit():
                return await self._edit(tool)
            case Write():
                return self._write(tool)
            case Delete():
                self.channel.progress(f"deleting {one_line(tool.path)}")
                self.tree.delete(self.relative(tool.path))
                return "Deleted."
            case Run():
                return await self._run(tool)
        return "Done."

    def relative(self, path: str) -> str:
        """Models copy absolute paths from tracebacks."""
        return posixpath.normpath(f"{path or '.'}/".removeprefix(f"{self.tree.inside}/"))

    def content(self, path: str) -> bytes:
        path = self.relative(path)
        try:
            data = self.tree.read(path, limit=LARGEST_FILE)
        except Problem as problem:
            raise Problem(self._instead_of(path) or str(problem)) from None
        if b"\0" in data[:8000]:
            raise Problem("That file is binary, or UTF-16. Use `run` on it.")
        return data

    def show(self, path: str, start: int, count: int) -> str:
        lines = lines_of(self.content(path))
        start = max(start, 1)
        if start > len(lines):
            return f"The file has {len(lines)} lines."
        shown = numbered(lines, start, start + min(count, LONGEST_RESULT) - 1)
        fitting = sum(size <= LONGEST_RESULT for size in accumulate(len(line) + 1 for line in shown))
        text = fence("\n".join(shown[:fitting]))
        return f"Lines {start} to {start + fitting - 1} of {len(lines)}:\n{text}"

    def _instead_of(self, path: str) -> str:
        if inside := entries_of(self.paths, path):
            return f"That is a folder. It holds:\n{fence(inside, 4000)}"
        if path in self.paths:
            return ""
        names = get_close_matches(
            posixpath.basename(path), {posixpath.basename(p) for p in self.paths}, 1, 0.8
        )
        alike = [other for other in self.paths if posixpath.basename(other) in names]
        near = "\n".join(get_close_matches(path, alike, n=5, cutoff=0))
        return f"There is no such file to open. These have a similar name:\n{fence(near)}" if near else ""

    async def _search(self, search: Search) -> str:
        self.channel.progress(f"searching for {one_line(search.query, 60)}")
        hits = await locate_commit(
            self.workspace.repository.path, self.base, search.query, cache=self.workspace.cache
        )
        return fence(render("hits", hits=hits), LONGEST_RESULT) if hits else "Nothing found. Try grep."

    async def _grep(self, grep: Grep) -> str:
        """In the sandbox, where a pattern that backtracks for ever meets the caps."""
        self.channel.progress(f"searching for {one_line(grep.pattern, 60)}")
        # To git, `*` already crosses folders, and `**/` means at least one.
        place = self.relative(grep.path).replace("**/", "*")
        command = ["git", "-c", "core.quotePath=false", "grep", "--untracked", "-nI", "--heading"]
        command += ["-P" if grep.regex else "-F", f"-C{grep.context}", *(["-i"] if grep.ignore_case else [])]
        command += ["-e", grep.pattern, "--", place]
        outcome = await self.tree.run(
            f"{shlex.join(command)} | head -n {_MOST_MATCHES + 1} | cut -b -{_WIDEST_MATCH}",
            timeout=min(60, self.recipe.timeout),
            services=False,
        )
        if outcome.cap:
            raise Problem(f"The search was stopped ({outcome.cap}). Simplify the pattern, or give a path.")
        if not outcome.output.strip():
            if not (entries_of(self.paths, place) or fnmatch.filter(self.paths, place)):
                return "No match. Check the path: it covers no committed file."
            return "No match." if grep.regex else "No match for that exact text. For a pattern, set `regex`."
        lines = outcome.output.replace("\r\n", "\n").removesuffix("\n").split("\n")
        more = "\nThere is more. Narrow the pattern or the path." if len(lines) > _MOST_MATCHES else ""
        return fence("\n".join(lines[:_MOST_MATCHES]), LONGEST_RESULT) + more

    async def _edit(self, edit: Edit) -> str:
        self.channel.progress(f"editing {one_line(edit.path)}")
        data, places = await asyncio.to_thread(
            lambda: replaced(self.content(edit.path), edit.old, edit.new, edit.everywhere)
        )
        self.tree.write(self.relative(edit.path), data)
        last = places[0] + edit.new.count("\n") + _AROUND_AN_EDIT
        shown = fence("\n".join(numbered(lines_of(data), places[0] - _AROUND_AN_EDIT, last)), 2000)
        return f"Edited{f' in {len(places)} places. The first' if len(places) > 1 else ''}:\n{shown}"

    def _write(self, write: Write) -> str:
        self.channel.progress(f"writing {one_line(write.path)}")
        path, before = self.relative(write.path), b""
        with suppress(Problem):
            before = self.tree.read(path, limit=LARGEST_FILE)
        self.tree.write(path, rewritten(before, write.text))
        return f"Replaced all {len(lines_of(before))} lines of the file." if before else "Created."

    async def _run(self, run: Run) -> str:
        self.channel.progress(f"running {one_line(run.command, 60)}")
        outcome = await self.tree.run(
            run.command, timeout=min(run.seconds, self.recipe.timeout), services=not run.bare
        )
        self.commands_run += 1
        status = (
            f"Stopped at its limit ({outcome.cap})" if outcome.cap else f"Exit status {outcome.exit_code}"
        )
        if not outcome.output.strip():
            return f"{status}, with no output."
        return f"{status}:\n{fence(outcome.output, LONGEST_RESULT)}"


def entries_of(paths: list[str], folder: str = ".") -> str:
    """The names in a folder, with a slash after each folder's."""
    prefix = "" if folder == "." else f"{folder}/"
    names = ("".join(path[len(prefix) :].partition("/")[:2]) for path in paths if path.startswith(prefix))
    return "  ".join(dict.fromkeys(names))


@asynccontextmanager
async def open_workbench(
    workspace: Workspace, recipe: Recipe, base: str, channel: Channel, start: str | None = None
) -> AsyncIterator[Workbench]:
    """Set-up is the base's: it has a network, so it never runs on what a model wrote."""
    paths = [entry.path for entry in await workspace.repository.files(start or base)]
    async with workspace.tree(start or base, recipe, environment_of=base, progress=channel.progress) as tree:
        yield Workbench(workspace, recipe, base, tree, paths, channel)
