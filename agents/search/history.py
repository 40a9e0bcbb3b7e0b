"""Recent commits, which say where faults are usually fixed and what they were called."""

import os
from collections.abc import Awaitable, Callable
from typing import NamedTuple

from agents.workspace.git import GitResult

_COMMITS = 300
# A wider commit is an import, a rename or a reformatting, and says nothing about any one file.
_WIDEST = 20
# Whatever the repository's settings say, git then runs no signature checker and no diff driver.
_PLAINLY = (
    "--no-show-signature",
    "--no-ext-diff",
    "--no-textconv",
    "--no-notes",
    "--no-color",
    "--no-renames",
)


class Change(NamedTuple):
    subject: str
    paths: tuple[str, ...]


async def recent_changes(run: Callable[..., Awaitable[GitResult]], commit: str) -> list[Change]:
    """Newest first. A shallow, partial or unborn history gives what there is."""
    options = (
        f"--max-count={_COMMITS}",
        "--no-merges",
        "--name-only",
        "--relative",
        "-z",
        "--format=%x00%x01%s",
    )
    log = await run("log", *_PLAINLY, *options, "--end-of-options", commit, "--", ok=(0, 128))
    changes = []
    for entry in log.stdout.split(b"\0\1")[1:]:
        subject, *paths = (part for part in entry.replace(b"\0\n", b"\0", 1).split(b"\0"))
        paths = [path for path in paths if path]
        if 0 < len(paths) <= _WIDEST:
            changes.append(Change(subject[:200].decode(errors="replace"), tuple(map(os.fsdecode, paths))))
    return changes
