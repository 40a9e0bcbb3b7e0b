"""What a model is shown before its first turn, so that it doesn't spend turns asking for it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from pathlib import PurePosixPath

from agents.coders.edits import lines_of
from agents.coders.prompts import render
from agents.coders.workbench import Workbench, entries_of
from agents.search.hits import Hit
from config.problem import Problem

_MOST_HITS = 8
_EXCERPT_LINES = (100, 40)
_MOST_GUIDES = 3


async def briefing(template: str, bench: Workbench, hits: Sequence[Hit] = (), **values: object) -> str:
    """The repository comes first, since that part is the same for its next task."""
    commits = await bench.workspace.repository.log(bench.base, limit=8)
    guides, excerpts = await asyncio.to_thread(lambda: (_guides(bench, hits), _excerpts(bench, hits)))
    return render(
        template,
        root=bench.tree.inside,
        scratch=bench.tree.scratch_inside,
        entries=entries_of(bench.paths),
        gate=bench.recipe.gate,
        subjects=[commit.subject for commit in commits],
        guides=guides,
        ranking=render("hits", hits=hits[:_MOST_HITS]),
        excerpts=excerpts,
        **values,
    )


def _guides(bench: Workbench, hits: Sequence[Hit]) -> dict[str, str]:
    """The root's AGENTS.md, and those of the folders above the likeliest file."""
    folders = reversed(PurePosixPath(hits[0].path if hits else "file").parents)
    paths = [path for folder in folders if (path := str(folder / "AGENTS.md")) in bench.paths]
    guides = {}
    for path in paths[:_MOST_GUIDES]:
        with suppress(Problem):
            guides[path] = "\n".join(lines_of(bench.content(path)))
    return guides


def _excerpts(bench: Workbench, hits: Sequence[Hit]) -> dict[str, str]:
    excerpts = {}
    for hit, count in zip(hits, _EXCERPT_LINES, strict=False):
        with suppress(Problem):
            excerpts[hit.path] = bench.show(hit.path, hit.line - 5, count)
    return excerpts
