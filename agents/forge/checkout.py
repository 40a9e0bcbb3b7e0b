"""A person's working copy. It only ever moves forward, and only when nothing of theirs is in the way."""

import asyncio
from dataclasses import dataclass
from pathlib import Path

from agents.forge.refusals import BaseMoved, NotYet
from agents.workspace.git import git

_NAMED_FILES = 8

# These detach HEAD, yet come back to the branch that the file names.
_HOLDS_BRANCH = {
    "rebase-merge/head-name": "rebase",
    "rebase-apply/head-name": "rebase",
    "BISECT_START": "bisect",
}
_UNDER_WAY = {
    "MERGE_HEAD": "merge",
    "CHERRY_PICK_HEAD": "cherry-pick",
    "REVERT_HEAD": "revert",
    "sequencer": "cherry-pick or revert",
    "rebase-apply": "git am",
}
_NO_HOUSEKEEPING = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")


@dataclass(frozen=True)
class Checkout:
    path: Path
    git_folder: Path
    branch: str

    async def fast_forward(self, clone: Path, expected: str, commit: str) -> None:
        await git(
            self.path,
            *(*_NO_HOUSEKEEPING, "fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-prune"),
            *("--no-recurse-submodules", "--", clone, commit),
        )
        for marker, doing in _UNDER_WAY.items():
            if (self.git_folder / marker).exists():
                raise _busy(doing, self.path)
        head = await git(self.path, "rev-parse", "HEAD", "--symbolic-full-name", "HEAD")
        if head.text.split() != [expected, f"refs/heads/{self.branch}"]:
            raise BaseMoved(self.branch)
        # Killed half-way, git would leave the person's files between two commits.
        merged = await asyncio.shield(
            git(
                self.path,
                *(*_NO_HOUSEKEEPING, "merge", "--quiet", "--ff-only", "--no-overwrite-ignore"),
                *("--no-autostash", "--no-squash", commit),
                ok=(0, 1, 2, 128),
            )
        )
        if merged.code:
            raise NotYet(self._obstacle(merged.stderr))

    def _obstacle(self, errors: str) -> str:
        files = [line.strip() for line in errors.splitlines() if line.startswith("\t")]
        if not files:
            said = errors.strip().partition("\n")[0].rstrip(".")
            return f"git can't update {self.branch} in {self.path} ({said}). The merge follows once it can."
        more = f" and {len(files) - _NAMED_FILES} more" if len(files) > _NAMED_FILES else ""
        return (
            f"The merge would overwrite your uncommitted, untracked or ignored files in {self.path}: "
            f"{', '.join(files[:_NAMED_FILES])}{more}. Commit, stash or move them, or switch to another "
            "branch, and the merge follows."
        )


async def checkout_of(repository: Path, branch: str) -> Checkout | None:
    """The worktree that is on the branch. Raises `NotYet` if the branch is tied up in some other way."""
    found = []
    for path, head in await _worktrees(repository):
        on_branch = head == f"refs/heads/{branch}"
        if not (path / ".git").exists():
            if on_branch:
                raise NotYet(
                    f"{branch} is checked out in {path}, which can't be reached. "
                    "Put it back, or run `git worktree prune`."
                )
        elif on_branch or head is None:
            git_folder = Path((await git(path, "rev-parse", "--absolute-git-dir")).text)
            _refuse_if_held(path, git_folder, branch)
            if on_branch:
                found.append(Checkout(path, git_folder, branch))
    if len(found) > 1:
        places = " and ".join(str(checkout.path) for checkout in found)
        raise NotYet(f"{branch} is checked out in {places}. Switch all but one to another branch.")
    return found[0] if found else None


async def _worktrees(repository: Path) -> list[tuple[Path, str | None]]:
    listing = await git(repository, "worktree", "list", "--porcelain")
    worktrees = []
    for record in listing.text.strip("\n").split("\n\n"):
        facts = {key: value for key, _, value in (line.partition(" ") for line in record.split("\n"))}
        if "bare" not in facts:
            path = Path(facts["worktree"])
            # For a submodule, or with --separate-git-dir, git lists its own folder in place of the checkout.
            elsewhere = (path / "HEAD").is_file() and not (path / ".git").exists()
            if elsewhere and not await _is_linked(repository):
                path = repository
            worktrees.append((path, facts.get("branch")))
    return worktrees


async def _is_linked(worktree: Path) -> bool:
    folders = await git(worktree, "rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir")
    return len(set(folders.text.splitlines())) > 1


def _refuse_if_held(path: Path, git_folder: Path, branch: str) -> None:
    for name, doing in _HOLDS_BRANCH.items():
        file = git_folder / name
        if file.exists() and file.read_text(errors="replace").strip().removeprefix("refs/heads/") == branch:
            raise _busy(doing, path)


def _busy(doing: str, path: Path) -> NotYet:
    return NotYet(f"A {doing} is in progress in {path}. Finish or abort it, and the team carries on.")
