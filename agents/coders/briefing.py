"""What a model is shown before its first turn, so that it doesn't spend turns asking for it."""

import asyncio
import re
from collections.abc import Sequence
from contextlib import suppress
from heapq import nlargest
from pathlib import PurePosixPath

from agents.coders.edits import lines_of
from agents.coders.prompts import render
from agents.coders.tasks import Brief, Request
from agents.coders.workbench import Workbench, entries_of
from agents.proof.paths import is_test_path
from agents.search.hits import Hit
from config.problem import Problem

_MOST_HITS = 8
_MOST_EXCERPTS = 2
_EXCERPT_LINES = 90
_MOST_GUIDES = 3
_MOST_TESTS = 20
_TEST_LINES = 30
_WORD = re.compile("[a-z]{3,}")

Place = tuple[str, int]
"""A path, and the line to start reading at."""


async def briefing(
    template: str,
    bench: Workbench,
    request: Request,
    hits: Sequence[Hit] = (),
    brief: Brief | None = None,
    **values: object,
) -> str:
    """The repository comes first, since that part is the same for its next task."""
    commits = await bench.workspace.repository.log(bench.base, limit=8)
    places = _places_in(brief, bench) or [(hit.path, hit.line - 5) for hit in hits[:1]]
    guides, excerpts = await asyncio.to_thread(lambda: (_guides(bench, places), _excerpts(bench, places)))
    about = " ".join([request.title, request.text[:4000], *(path for path, _ in places)])
    tests = await asyncio.to_thread(_tests_about, about, bench.paths)
    test_excerpts = await asyncio.to_thread(_excerpts, bench, [(path, 1) for path in tests[:1]], _TEST_LINES)
    return render(
        template,
        root=bench.tree.inside,
        scratch=bench.tree.scratch_inside,
        entries=entries_of(bench.paths),
        recipe=bench.recipe,
        subjects=[commit.subject for commit in commits],
        guides=guides,
        ranking=render("hits", hits=hits[:_MOST_HITS]),
        excerpts=excerpts,
        request=request,
        brief=brief,
        tests=tests,
        test_excerpts=test_excerpts,
        **values,
    )


def _places_in(brief: Brief | None, bench: Workbench) -> list[Place]:
    """The locator has read the code, so the lines that it names come before the ranking's."""
    named = re.findall(r"(?<![\w./@-])([\w./@-]+):(\d{1,7})", brief.cause if brief else "")
    return [
        (path, int(line) - 50) for written, line in named if (path := bench.relative(written)) in bench.paths
    ]


def _guides(bench: Workbench, places: list[Place]) -> dict[str, str]:
    """The root's AGENTS.md, and those of the folders above the likeliest file."""
    folders = reversed(PurePosixPath(places[0][0] if places else "file").parents)
    paths = [path for folder in folders if (path := str(folder / "AGENTS.md")) in bench.paths]
    guides = {}
    for path in paths[:_MOST_GUIDES]:
        with suppress(Problem):
            guides[path] = "\n".join(lines_of(bench.content(path)))
    return guides


def _tests_about(text: str, paths: list[str]) -> list[str]:
    """Files that are named as tests come before fixtures, and then those whose path has the text's words."""
    words = set(_WORD.findall(text.lower()))

    def likelihood(path: str) -> tuple[bool, int]:
        name = PurePosixPath(path).name
        return is_test_path(name) and name != "conftest.py", len(
            words.intersection(_WORD.findall(path.lower()))
        )

    return nlargest(_MOST_TESTS, filter(is_test_path, paths), key=likelihood)


def _excerpts(bench: Workbench, places: list[Place], lines: int = _EXCERPT_LINES) -> dict[str, str]:
    excerpts: dict[str, str] = {}
    for path, start in places[:_MOST_HITS]:
        if path not in excerpts and len(excerpts) < _MOST_EXCERPTS:
            with suppress(Problem):
                excerpts[path] = bench.show(path, start, lines)
    return excerpts
