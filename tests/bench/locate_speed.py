"""Times the locator on Django 4.2 with 300 commits of history, and on ten copies of it in one tree.

Usage: python -m tests.bench.locate_speed DATA_FOLDER [COPIES ...]

CPU time includes git's. On a busy machine it is the figure to trust.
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
from statistics import median, quantiles

from agents.search.locate import locate_commit, warm
from tests.bench.locate_data import release, reports_by_release
from tests.support.repos import git

PATCHROOM = Path(sys.executable).with_name("patchroom")


def cpu_seconds():
    return sum(sum(resource.getrusage(who)[:2]) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))


@contextmanager
def timed(samples):
    wall, cpu = time.perf_counter(), cpu_seconds()
    yield
    samples.append((time.perf_counter() - wall, cpu_seconds() - cpu))


def show(what, samples, target, note=""):
    wall, cpu = (median(column) for column in zip(*samples, strict=True))
    print(
        f"  {what:28}{wall:8.3f} s wall{cpu:8.3f} s CPU   (target for one copy: {target}) {note}", flush=True
    )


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
    on_disk = sum(path.stat().st_size for path in cache.rglob("*")) / 1e6
    show("cold index", cold, "5 s, 500 MB", f"peak {peak:.0f} MB, {on_disk:.0f} MB on disk")
    for commit in commits[-20:]:
        with timed(updates):
            await warm(repository, commit, cache=cache)
    show("update after one commit", updates, "0.3 s", f"slowest {max(updates)[0]:.3f} s")
    for text in texts:
        with timed(queries):
            assert await locate_commit(repository, commits[-1], text, cache=cache)
    show(
        "warm query",
        queries,
        "0.1 s",
        f"95th percentile {quantiles([q[0] for q in queries], n=20)[-1]:.3f} s",
    )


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
    show("patchroom locate, cold", runs[:1], "none")
    show("patchroom locate, warm", runs[1:], "1 s")


if __name__ == "__main__":
    releases = reports_by_release(sys.argv[1])
    texts = [r["problem_statement"] for (name, _), each in releases.items() if name == "django" for r in each]
    for copies in map(int, sys.argv[2:] or (1, 10)):
        with tempfile.TemporaryDirectory() as work:
            folder = Path(work, "project")
            commits = make_project(folder, copies, [text.splitlines()[0] for text in (texts * 2)[:300]])
            print(f"{copies} × Django, {len(git(folder, 'ls-files').splitlines()):,} files; medians")
            asyncio.run(time_worker(folder / ".git", commits, Path(work, "team"), texts[::3]))
            time_command(folder, Path(work, "user"), texts[:10])
