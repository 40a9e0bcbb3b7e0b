"""Carries commits between a team's clone and a worker's copy, as packs of what the other side lacks."""

import re
import tempfile
from collections.abc import Iterable, Iterator
from typing import IO

from agents.workspace.repository import Repository
from config.value import Value

_SHA = re.compile(r"[0-9a-f]{40}")
# `git describe` needs the tags, and a checkout the submodules' commits.
MIRRORED = ("refs/tags/", "refs/submodules/")


class Cargo(Value):
    """All of a clone that one job may have."""

    commits: frozenset[str]
    refs: dict[str, str]
    shallow: str

    @property
    def tips(self) -> frozenset[str]:
        return self.commits | {*self.refs.values()}


async def cargo_for(repository: Repository, job: object) -> Cargo | None:
    """A job that names no commit gets no code."""
    if not any(_shas(job)):
        return None
    shallow = repository.path / "shallow"
    return Cargo(
        commits=await commits_named(repository, job),
        refs=await refs_in(repository, *MIRRORED),
        shallow=shallow.read_text() if shallow.exists() else "",
    )


async def refs_in(repository: Repository, *prefixes: str) -> dict[str, str]:
    listed = await repository.run("for-each-ref", "--format=%(refname) %(objectname)", *prefixes)
    return dict(line.split(" ") for line in listed.text.split("\n") if line)


async def commits_named(repository: Repository, plain: object) -> frozenset[str]:
    return frozenset(sha for sha, kind in (await _kinds(repository, plain)).items() if kind == "commit")


def spool(repository: Repository) -> IO[bytes]:
    """On the repository's disk, since /tmp may be memory. It has no name, so a crash leaves nothing."""
    return tempfile.TemporaryFile(dir=repository.path)


async def pack(repository: Repository, wanted: Iterable[str], had: Iterable[str], into: IO[bytes]) -> None:
    shared = await _kinds(repository, list(had))
    revisions = "\n".join([*wanted, *(f"^{sha}" for sha in shared), ""])
    await repository.run(
        "pack-objects", "--revs", "--stdout", "--quiet", "--delta-base-offset", stdin=revisions, stdout=into
    )


async def _kinds(repository: Repository, plain: object) -> dict[str, str]:
    """Of the objects that the value names and the repository has."""
    if not (asked := "".join(f"{sha}\n" for sha in set(_shas(plain)))):
        return {}
    found = await repository.run("cat-file", "--batch-check=%(objectname) %(objecttype)", stdin=asked)
    return dict(line.split(" ") for line in found.text.split("\n") if not line.endswith("missing"))


def _shas(plain: object) -> Iterator[str]:
    match plain:
        case str() if _SHA.fullmatch(plain):
            yield plain
        case dict():
            yield from _shas(list(plain.values()))
        case list():
            for inner in plain:
                yield from _shas(inner)
