"""A team's own bare clone."""

import os
import re
import tempfile
from collections.abc import AsyncIterator, Container, Iterable, Mapping
from contextlib import asynccontextmanager
from io import BytesIO
from pathlib import Path
from typing import IO, Literal, NamedTuple

from agents.workspace.changes import Commit, FileChange, Identity
from agents.workspace.fetching import SOURCE_HEAD, fetch_source
from agents.workspace.git import OWN_SETTINGS, GitResult, git
from agents.workspace.locks import locked
from config.problem import Problem, did_you_mean
from config.redaction import Redactor

PATCHROOM = Identity(name="Patchroom", email="patchroom@localhost")
SUBMODULE = "160000"

_BRANCHES = "refs/remotes/origin/"
_KEPT = "refs/patchroom/"
_SHA = re.compile(r"[0-9a-f]{40}")
_LISTINGS_KEPT = 3
_STATUS: dict[bytes, Literal["added", "deleted"]] = {b"A": "added", b"D": "deleted"}


class Entry(NamedTuple):
    """`mode` is git's: 100644, 100755, 120000 for a link, 160000 for a submodule."""

    path: str
    blob: str
    size: int
    mode: str


class Conflict(Problem):
    def __init__(self, paths: Iterable[str]) -> None:
        self.paths = tuple(paths)
        super().__init__(f"The changes conflict in {', '.join(self.paths[:10]) or 'renamed files'}.")


class Repository:
    def __init__(self, path: Path, redactor: Redactor | None = None) -> None:
        self.path = path.resolve()
        self._redactor = redactor or Redactor()
        self._listings: dict[str, list[Entry]] = {}

    async def run(
        self,
        *args: str | Path,
        env: Mapping[str, str] | None = None,
        stdin: bytes | str | IO[bytes] | None = None,
        stdout: IO[bytes] | None = None,
        ok: Container[int] = (0,),
    ) -> GitResult:
        """git on this clone. Without the person's settings, no attribute can name a program to run."""
        env = {**OWN_SETTINGS, "GIT_DIR": str(self.path), **(env or {})}
        return await git(
            Path(env.get("GIT_WORK_TREE", self.path)), *args, env=env, stdin=stdin, stdout=stdout, ok=ok
        )

    async def fetch(self, source: str, env: Mapping[str, str] | None = None) -> None:
        async with locked(self.path.with_name(self.path.name + ".lock")):
            await fetch_source(self.path, source, env or {})

    async def branches(self) -> list[str]:
        return await self._names(_BRANCHES)

    async def default_branch(self) -> str:
        return (await self.run("symbolic-ref", "HEAD")).text.removeprefix("refs/heads/")

    async def resolve(self, ref: str) -> str:
        name, steps = re.split(r"(?=[~^])|$", ref.strip(), maxsplit=1)
        if re.fullmatch(r"[^\s:\0]+", name) and re.fullmatch(r"[~^\d]*", steps):
            branch = name.removeprefix("refs/heads/")
            places = [_BRANCHES + branch, f"refs/tags/{name}", f"refs/tracked/{name}", name]
            if name in ("HEAD", "@"):
                places = [SOURCE_HEAD]
            elif _SHA.fullmatch(name):
                places = [name]
            asked = "".join(f"{place}{steps}^{{commit}}\n" for place in places)
            found = await self.run("cat-file", "--batch-check=%(objectname)", stdin=asked)
            for line in found.text.splitlines():
                if " " not in line:
                    return line
        known = [*await self.branches(), *await self._names("refs/tags/")]
        hint = did_you_mean(name, [other for other in known if other != name])
        raise Problem(f"There is no branch, tag or commit {ref[:200]!r}.{hint}")

    async def files(self, commit: str) -> list[Entry]:
        if commit in self._listings:
            return list(self._listings[commit])
        listing = await self.run("ls-tree", "-r", "-l", "-z", "--end-of-options", commit)
        entries = []
        for line in os.fsdecode(listing.stdout).split("\0")[:-1]:
            about, _, path = line.partition("\t")
            mode, _, blob, size = about.split()
            entries.append(Entry(path, blob, int(size) if size.isdigit() else 0, mode))
        if _SHA.fullmatch(commit):
            self._listings = dict([*self._listings.items(), (commit, entries)][-_LISTINGS_KEPT:])
        return list(entries)

    async def read(self, commit: str, path: str) -> bytes | None:
        found = await self.run("cat-file", "blob", "--end-of-options", f"{commit}:{path}", ok=(0, 128))
        return None if found.code else found.stdout

    async def read_blobs(self, blobs: Iterable[str]) -> dict[str, bytes]:
        asked = "".join(f"{blob}\n" for blob in set(blobs))
        stream = BytesIO((await self.run("cat-file", "--batch", stdin=asked)).stdout)
        contents = {}
        while header := stream.readline().decode().split():
            if header[-1] != "missing":
                contents[header[0]] = stream.read(int(header[2]))
                stream.read(1)
        return contents

    async def tree_id(self, commit: str) -> str:
        return (await self.run("rev-parse", "--verify", "--end-of-options", f"{commit}^{{tree}}")).text

    async def is_ancestor(self, a: str, b: str) -> bool:
        return (await self.run("merge-base", "--is-ancestor", "--", a, b, ok=(0, 1))).code == 0

    async def merge_base(self, a: str, b: str) -> str | None:
        return (await self.run("merge-base", "--", a, b, ok=(0, 1))).text or None

    async def log(self, head: str, *, since: str | None = None, limit: int) -> list[Commit]:
        span = f"{since}..{head}" if since else head
        options = ("--first-parent", f"--max-count={limit}", "--format=%H%x00%an%x00%s", "-z")
        fields = (await self.run("log", *options, "--end-of-options", span, "--")).text.split("\0")
        return [
            Commit(sha=sha, author=author[:200], subject=subject[:500])
            for sha, author, subject in zip(fields[::3], fields[1::3], fields[2::3], strict=False)
        ]

    async def changes(self, base: str, head: str) -> list[FileChange]:
        """A rename is a deletion and an addition."""
        found = await self.run("diff-tree", "-r", "-z", "--raw", "--numstat", "--end-of-options", base, head)
        fields = found.stdout.split(b"\0")[:-1]
        count = len(fields) // 3
        changes = []
        for raw, numbers in zip(fields[: 2 * count : 2], fields[2 * count :], strict=True):
            added, removed, path = numbers.decode(errors="replace").split("\t", 2)
            binary = added == "-"
            changes.append(
                FileChange(
                    path=path,
                    added=0 if binary else int(added),
                    removed=0 if binary else int(removed),
                    status=_STATUS.get(raw[-1:], "modified"),
                    binary=binary,
                )
            )
        return changes

    async def diff(self, base: str, head: str, context: int = 3) -> str:
        found = await self.run("diff-tree", "-r", "-p", f"-U{context}", "--end-of-options", base, head)
        return found.stdout.decode(errors="replace")

    async def combine(self, base: str, head: str, message: str) -> str:
        ancestors = (await self.run("merge-base", "--all", "--", base, head, ok=(0, 1))).text.split()
        if not ancestors:
            raise Problem(f"{head[:7]} and {base[:7]} share no history, so they cannot be merged.")
        if base in ancestors:
            return head
        # Dated by its parents, so that combining them again gives the same commit, and its results hold.
        dates = (await self.run("log", "--no-walk", "--format=%ct", base, head, "--")).text.split()
        tree = await self._merge(ancestors, base, head)
        return await self.commit_tree(tree, [base, head], message, at=max(map(int, dates)))

    async def revert(self, onto: str, commit: str, message: str) -> str:
        history = await self.log(commit, limit=2)
        if len(history) < 2:
            raise Problem(f"{commit[:7]} is the first commit, so it cannot be reverted.")
        return await self.commit_tree(await self._merge([commit], onto, history[1].sha), [onto], message)

    async def amend(self, commit: str, files: Mapping[str, bytes | None], message: str) -> str:
        modes = {entry.path: entry.mode for entry in await self.files(commit) if entry.mode != SUBMODULE}
        records = []
        for path, data in files.items():
            if any(part.lower() in ("", ".", "..", ".git") or "\0" in part for part in path.split("/")):
                raise Problem(f"{path!r} is not a path inside the repository.")
            if data is None:
                records.append(f"0 {'0' * len(commit)}\t{path}\0")
            else:
                blob = (await self.run("hash-object", "-w", "--stdin", stdin=data)).text
                records.append(f"{modes.get(path, '100644')} {blob}\t{path}\0")
        async with self._index(commit) as env:
            await self.run("update-index", "-z", "--index-info", env=env, stdin=os.fsencode("".join(records)))
            tree = (await self.run("write-tree", env=env)).text
        return await self.commit_tree(tree, [commit], message)

    async def apply(self, commit: str, diff: str, message: str) -> str:
        async with self._index(commit) as env:
            await self.run("apply", "--cached", "--whitespace=nowarn", env=env, stdin=diff)
            tree = (await self.run("write-tree", env=env)).text
        return await self.commit_tree(tree, [commit], message)

    async def squash(self, base: str, head: str, message: str, author: Identity | None = None) -> str:
        return await self.commit_tree(f"{head}^{{tree}}", [base], message, author)

    async def commit_tree(
        self,
        tree: str,
        parents: Iterable[str],
        message: str,
        author: Identity | None = None,
        at: int | None = None,
    ) -> str:
        author = author or PATCHROOM
        env = {
            "GIT_AUTHOR_NAME": author.name,
            "GIT_AUTHOR_EMAIL": author.email,
            "GIT_COMMITTER_NAME": PATCHROOM.name,
            "GIT_COMMITTER_EMAIL": PATCHROOM.email,
        }
        if at is not None:
            env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{at} +0000")
        flags = [word for parent in parents for word in ("-p", parent)]
        text = self._redactor.text(message.replace("\0", "")).strip() + "\n"
        return (await self.run("commit-tree", *flags, tree, env=env, stdin=text)).text

    async def keep(self, name: str, commit: str) -> None:
        await self.run("update-ref", "--", _KEPT + name, commit)

    async def save_unmerged(self, bundle: Path) -> list[str]:
        """The bundle holds only what the source lacks, so it is fetched into a clone of the source."""
        if not self.path.exists():
            return []
        merged = [f"--no-merged={_BRANCHES}{branch}" for branch in await self.branches()]
        names = await self._names(_KEPT, *merged)
        if names:
            bundle.parent.mkdir(parents=True, exist_ok=True)
            # Only the default branch is sure to outlive the bundle.
            lasting = _BRANCHES + await self.default_branch()
            await self.run("bundle", "create", bundle.absolute(), *(_KEPT + n for n in names), f"^{lasting}")
        return names

    async def _names(self, prefix: str, *filters: str) -> list[str]:
        listed = await self.run("for-each-ref", "--format=%(refname)", *filters, prefix)
        return [line.removeprefix(prefix) for line in listed.text.split("\n") if line]

    @asynccontextmanager
    async def _index(self, commit: str) -> AsyncIterator[dict[str, str]]:
        """The variables for a private index that holds `commit`, over an empty work tree."""
        with tempfile.TemporaryDirectory(dir=self.path, prefix="index-") as folder:
            Path(folder, "tree").mkdir()
            env = {"GIT_INDEX_FILE": f"{folder}/index", "GIT_WORK_TREE": f"{folder}/tree"}
            await self.run("read-tree", "--end-of-options", commit, env=env)
            yield env

    async def _merge(self, ancestors: list[str], ours: str, theirs: str) -> str:
        # `merge-tree` takes a merge base only from git 2.40 on.
        async with self._index(ours) as env:
            if (await self.run("merge-recursive", *ancestors, "--", ours, theirs, env=env, ok=(0, 1))).code:
                unmerged = (await self.run("ls-files", "--unmerged", "-z", env=env)).text.split("\0")[:-1]
                raise Conflict(dict.fromkeys(line.partition("\t")[2] for line in unmerged))
            return (await self.run("write-tree", env=env)).text
