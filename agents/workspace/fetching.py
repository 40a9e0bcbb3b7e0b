"""Brings a source's commits, and its submodules', into a bare clone."""

import hashlib
import logging
import re
from collections.abc import Mapping
from pathlib import Path

from agents.workspace.git import OWN_SETTINGS, GitError, git, without_passwords
from agents.workspace.source import fetch_problem, host_of, local_path, relative_to_source
from config.problem import Problem

SOURCE_HEAD = "refs/source/HEAD"
DEEPEST_SUBMODULE = 5

_TRUNKS = ("main", "master", "trunk", "develop")
_FETCH = ("fetch", "--quiet", "--prune", "--no-tags", "--update-shallow", "--no-recurse-submodules", "--")
# A transfer that has stalled for a minute is given up.
_PATIENCE = {"GIT_HTTP_LOW_SPEED_LIMIT": "1", "GIT_HTTP_LOW_SPEED_TIME": "60"}

log = logging.getLogger(__name__)


async def fetch_source(clone: Path, source: str, env: Mapping[str, str]) -> None:
    if folder := local_path(source):
        if not folder.exists():
            raise Problem(f"There is nothing at {folder}. Give the path or the URL of a git repository.")
        source = str(folder)
    if not (clone / "objects").exists():
        await git(clone.parent, "init", "--quiet", "--bare", "--template=", clone, env=OWN_SETTINGS)
    # The caller holds the only right to fetch, so these locks are those of a fetch that was killed.
    for stale in [*clone.glob("refs/[rst]*/**/*.lock"), clone / "shallow.lock", clone / "HEAD.lock"]:
        stale.unlink(missing_ok=True)
    env = {**_PATIENCE, **env, "GIT_DIR": str(clone)}
    try:
        listed = await git(clone, "ls-remote", "--symref", "--", source, "HEAD", "refs/heads/*", env=env)
        rows = [line.split("\t") for line in listed.text.split("\n") if line]
        if not any(name.startswith("refs/heads/") for _, name in rows):
            raise Problem(f"{without_passwords(source)} has no commits on any branch. Make a first commit.")
        heads = [target for target, name in rows if name == "HEAD"]
        wanted = ["+refs/heads/*:refs/remotes/origin/*", "+refs/tags/*:refs/tags/*"]
        wanted.append(f"+{'HEAD' if heads else rows[0][1]}:{SOURCE_HEAD}")
        if folder:
            wanted.append("+refs/remotes/*:refs/tracked/*")
        await git(clone, *_FETCH, source, *wanted, env=env)
    except GitError as error:
        raise fetch_problem(source, error) from None
    branches = [name.removeprefix("refs/heads/") for _, name in rows if name.startswith("refs/heads/")]
    current = [head.removeprefix("ref: refs/heads/") for head in heads[:1]]
    likely = [*current, *_TRUNKS]
    if folder and (folder / ".git").exists():
        # A checkout's HEAD is only what its owner happens to be working on.
        upstream = await git(folder, "symbolic-ref", "--quiet", "refs/remotes/origin/HEAD", ok=(0, 1, 128))
        likely = [upstream.text.removeprefix("refs/remotes/origin/"), *_TRUNKS, *current]
    default = next(name for name in (*likely, *branches) if name in branches)
    await git(clone, "symbolic-ref", "HEAD", f"refs/heads/{default}", env=env)
    await _fetch_submodules(clone, source, f"refs/remotes/origin/{default}", env, DEEPEST_SUBMODULE)


async def _fetch_submodules(
    clone: Path, source: str, commit: str, env: Mapping[str, str], depth: int
) -> None:
    """Only the default branch says where submodules are: a patch must not steer the host's git."""
    own = {**OWN_SETTINGS, "GIT_DIR": str(clone)}
    listed = await git(
        clone, "config", "-z", "--list", f"--blob={commit}:.gitmodules", env=own, ok=range(256)
    )
    settings = dict(line.partition("\n")[::2] for line in listed.text.split("\0"))
    for key, path in settings.items():
        if not key.endswith(".path") or not depth:
            continue
        url = relative_to_source(source, settings.get(key.removesuffix("path") + "url", ""))
        entry = await git(clone, "ls-tree", commit, "--", path, env=own, ok=(0, 128))
        pinned = re.match(r"160000 commit (\w+)", entry.text)
        folder = local_path(source)
        if not pinned or (local_path(url) and not folder):
            continue
        if folder and (folder / path / ".git").exists():
            url = str(folder / path)
        access = env if host_of(url) == host_of(source) else {**_PATIENCE, "GIT_DIR": str(clone)}
        # As under `git submodule`, git then refuses the transports that run a command.
        access = {**access, "GIT_PROTOCOL_FROM_USER": "1" if local_path(url) else "0"}
        try:
            await _fetch_pinned(clone, url, pinned[1], await _newer_pins(clone, commit, path), access)
        except Problem as problem:
            # Many a submodule is private and plays no part in the tests. A gate that fails says it is absent.
            log.warning("Could not fetch the submodule %s: %s", path, problem)
        else:
            await _fetch_submodules(clone, url, pinned[1], access, depth - 1)


async def _newer_pins(clone: Path, commit: str, path: str) -> set[str]:
    """The commits that other branches move the submodule to."""
    branches = ("--remotes=origin", f"^{commit}") if commit.startswith("refs/") else ("-0", commit)
    own = {**OWN_SETTINGS, "GIT_DIR": str(clone)}
    moves = await git(clone, "log", "--format=", "--raw", "--no-abbrev", *branches, "--", path, env=own)
    return set(re.findall(r"^:160000 160000 \w+ (\w+)", moves.text, re.MULTILINE))


async def _fetch_pinned(clone: Path, url: str, pinned: str, newer: set[str], env: Mapping[str, str]) -> None:
    """The sandbox can read the whole clone, so it gets only commits whose names the repository already knew.

    Otherwise a repository could name any other that this machine can read, and have all of it.
    """
    name = hashlib.sha256(url.encode()).hexdigest()[:16]
    mirror = clone / "submodules" / name
    if not (mirror / "objects").exists():
        await git(clone, "init", "--quiet", "--bare", "--template=", mirror, env=OWN_SETTINGS)
    for stale in mirror.glob("refs/**/*.lock"):
        stale.unlink()
    outside, own = {**env, "GIT_DIR": str(mirror)}, {**OWN_SETTINGS, "GIT_DIR": str(clone)}
    await git(mirror, *_FETCH, url, "+refs/heads/*:refs/heads/*", env=outside)
    await git(mirror, *_FETCH, url, f"+{pinned}:refs/pinned", env=outside)
    for commit in (pinned, *newer):
        ok = (0,) if commit == pinned else (0, 1, 128)
        await git(clone, *_FETCH, mirror, f"+{commit}:refs/submodules/{name}/{commit}", env=own, ok=ok)
