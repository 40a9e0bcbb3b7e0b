"""From a commit to files and back, without the host's git ever looking at what a sandbox wrote as `.git`."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from agents.workspace.fetching import DEEPEST_SUBMODULE
from agents.workspace.folder import erase, is_plain, is_program, reporting, walk
from agents.workspace.git import as_variables
from agents.workspace.repository import PATCHROOM, SUBMODULE, Repository
from agents.workspace.site import Site, in_thread

LITTER = (
    *("__pycache__", "*.pyc", ".*_cache", ".hypothesis", "*.egg-info", ".coverage", ".coverage.*"),
    *(".tox", ".nox", ".venv", "node_modules", ".eslintcache", ".nyc_output", "*.tsbuildinfo"),
    *("*.o", "*.so", "*.orig", "*.rej", "**/.vitepress/dist", "**/.vitepress/cache"),
)
# Litter only where the commit has no such folder.
_OUTPUT_FOLDERS = ("target", "build", "dist", "coverage", "htmlcov")


@dataclass
class Checkout:
    commit: str
    blobs: dict[str, str] = field(default_factory=dict)
    """By path, those of submodules too."""
    submodules: set[str] = field(default_factory=set)
    absent: list[str] = field(default_factory=list)
    """Submodules that stay empty because their commit could not be fetched."""
    written: set[str] = field(default_factory=set)
    """What the file tools wrote: meant, even where a command's output would be litter."""


async def check_out(repository: Repository, commit: str, site: Site) -> Checkout:
    checkout = Checkout(commit)
    await _fill(repository, commit, site.tree, "", site.index, checkout, DEEPEST_SUBMODULE)
    tags = await repository.run("for-each-ref", "--format=%(objectname) %(refname)", "refs/tags")
    _write_git_folder(repository, commit, tags.stdout, site)
    return checkout


async def _fill(
    repository: Repository, commit: str, tree: Path, prefix: str, index: Path, checkout: Checkout, depth: int
) -> None:
    env = {"GIT_WORK_TREE": str(tree / prefix), "GIT_INDEX_FILE": str(index)}
    env |= as_variables({"checkout.workers": "0"})
    await repository.run("read-tree", "--reset", "-u", "--end-of-options", commit, env=env)
    for entry in await repository.files(commit):
        path = prefix + entry.path
        checkout.blobs[path] = entry.blob
        if entry.mode != SUBMODULE:
            continue
        checkout.submodules.add(path)
        unknown = (await repository.run("cat-file", "-e", f"{entry.blob}^{{commit}}", ok=(0, 1, 128))).code
        if unknown or not depth or not is_plain(tree / path):
            checkout.absent.append(path)
        else:
            own_index = index.with_name(f"index-{len(checkout.submodules)}")
            await _fill(repository, entry.blob, tree, path + "/", own_index, checkout, depth - 1)


def _write_git_folder(repository: Repository, commit: str, tags: bytes, site: Site) -> None:
    """A repository that borrows the clone's objects: enough for `git diff`, `log` and `describe`."""
    folder = site.tree / ".git"
    for name in ("objects/info", "refs", "info"):
        (folder / name).mkdir(parents=True)
    objects = site.inside / "objects" if site.sandboxed else repository.path / "objects"
    (folder / "objects/info/alternates").write_text(f"{objects}\n")
    (folder / "HEAD").write_text("ref: refs/heads/patchroom\n")
    (folder / "packed-refs").write_bytes(f"{commit} refs/heads/patchroom\n".encode() + tags)
    (folder / "info/exclude").write_text("\n".join(LITTER))
    # Owners and inodes look different inside, which would make git read every file again.
    (folder / "config").write_text(
        f"[core]\ncheckStat = minimal\n[user]\nname = {PATCHROOM.name}\nemail = {PATCHROOM.email}\n"
    )
    shutil.copy2(site.index, folder / "index")
    with suppress(FileNotFoundError):
        shutil.copy(repository.path / "shallow", folder)


async def snapshot(repository: Repository, site: Site, checkout: Checkout, untracked: Iterable[str]) -> str:
    """Stores the tree as it is now, less ignored files, litter and `untracked`, and returns its id.

    git runs programs that a nested repository's settings name, and waits for ever on a `.gitignore` that is a
    pipe. So it is shown a mirror, made of hard links, that holds neither.
    """
    mirror, litter = site.root / "mirror", site.root / "litter"
    litter.write_text("\n".join(LITTER))
    # Linking a file changes its ctime.
    settings = as_variables({"core.excludesFile": str(litter), "core.trustCtime": "false"})
    env = {"GIT_WORK_TREE": str(mirror), "GIT_INDEX_FILE": str(site.index), **settings}
    try:
        with reporting("store the tree's files"):
            await in_thread(_mirror, site.tree, mirror, checkout, untracked)
        await repository.run("add", "--all", env=env)
        return (await repository.run("write-tree", env=env)).text
    finally:
        await in_thread(erase, mirror)


def _mirror(tree: Path, mirror: Path, checkout: Checkout, untracked: Iterable[str]) -> None:
    mirror.mkdir()
    left_out = {*untracked, *_OUTPUT_FOLDERS} - with_folders(checkout.blobs)
    prune, meant = set(checkout.submodules), with_folders(checkout.written)
    for path, entry in walk(tree, prune):
        if path.rpartition("/")[0] in left_out:
            left_out.add(path)
        if (path in left_out and path not in meant) or entry.name.lower() == ".git":
            prune.add(path)
        elif entry.is_dir(follow_symlinks=False):
            (mirror / path).mkdir()
        elif entry.is_symlink() or (
            entry.is_file() and (path in checkout.blobs or not is_program(tree / path))
        ):
            os.link(entry.path, f"{mirror}/{path}", follow_symlinks=False)


def with_folders(paths: Iterable[str]) -> set[str]:
    found = set()
    for path in paths:
        while path and path not in found:
            found.add(path)
            path = path.rpartition("/")[0]
    return found
