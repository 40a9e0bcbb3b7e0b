"""Times the locator on Django 4.2 with 300 commits of history, and on ten copies of it in one tree.

Usage: python -m tests.bench.locate_speed DATA_FOLDER [COPIES ...]

The targets grow with the copies.
"""

import asyncio
import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from agents.search.locate import locate_commit, warm
from tests.bench.locate_data import release, reports_by_release
from tests.bench.table import at_most, show
from tests.support.repos import git

PATCHROOM = Path(sys.executable).with_name("patchroom")


@contextmanager
def timed(samples):
    began = time.perf_counter()
    yield
    samples.append(time.perf_counter() - began)


def make_project(folder, copies, subjects):
    """Gives the commits of its history, oldest first. Each changes three source files."""
    git(folder.parent, "clone", "--quiet", "--no-checkout", release("django", "4.2"), folder)
    for copy in range(copies):
        git(folder, "read-tree", f"--prefix=copy{copy}/" if copy else "--reset", "HEAD")
    git(folder, "checkout-index", "--all", "--index")
    git(folder, "commit", "--quiet", "--allow-empty", "-m", "Copy")
    sources = git(folder, "ls-files", "django/*.py").splitlines()
    stream = b""
    for number, subject in enumerate(subjects):
        stream += b"commit refs/heads/main\ncommitter T <t@example.org> %d +0000\n" % (2_000_000_000 + number)
        stream += b"data %d\n%s\n" % (len(subject.encode()), subject.encode())
        stream += b"" if number else b"from refs/heads/main^0\n"
        for path in sources[number::300][:3]:
            data = (folder / path).read_bytes() + b"# changed\n"
            stream += b"M 100644 inline %s\ndata %d\n%s\n" % (path.encode(), len(data), data)
    subprocess.run(["git", "fast-import", "--quiet"], cwd=folder, input=stream, check=True)
    git(folder, "reset", "--quiet", "--hard")
    git(folder, "gc", "--quiet")
    return git(folder, "rev-list", "--reverse", "HEAD").split()


async def time_worker(repository, commits, cache, texts):
    cold, updates, queries = [], [], []
    with timed(cold):
        await warm(repository, commits[-21], cache=cache)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    for commit in commits[-20:]:
        with timed(updates):
            await warm(repository, commit, cache=cache)
    for text in texts:
        with timed(queries):
            assert await locate_commit(repository, commits[-1], text, cache=cache)
    return [
        ("cold index", cold[0], 5, " s"),
        ("peak memory", peak, 500, " MB", 0),
        ("update after a commit", median(updates), 0.3, " s"),
        ("query", median(queries) * 1000, 100, " ms", 0),
    ]


def time_command(folder, cache, texts):
    runs = []
    for text in texts:
        with timed(runs):
            subprocess.run(
                [PATCHROOM, "locate", folder, "-", "--json"],
                input=text.encode(),
                env={**os.environ, "XDG_CACHE_HOME": str(cache)},
                stdout=subprocess.DEVNULL,
                check=True,
            )
    return "`patchroom locate`, warm", median(runs[1:]), 1, " s"


def measure(data, *sizes):
    releases = reports_by_release(data)
    texts = [r["problem_statement"] for (name, _), each in releases.items() if name == "django" for r in each]
    for copies in map(int, sizes or (1, 10)):
        with tempfile.TemporaryDirectory() as work:
            folder = Path(work, "project")
            commits = make_project(folder, copies, [text.splitlines()[0] for text in (texts * 2)[:300]])
            figures = asyncio.run(time_worker(folder / ".git", commits, Path(work, "team"), texts[::3]))
            for what, figure, most, *unit in (*figures, time_command(folder, Path(work, "user"), texts[:10])):
                yield at_most(f"The locator on {copies} × Django: {what}", figure, most * copies, *unit)


if __name__ == "__main__":
    show([*measure(*sys.argv[1:])])
