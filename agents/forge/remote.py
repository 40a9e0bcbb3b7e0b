"""The source's branches, moved only by compare-and-swap."""

from collections.abc import Awaitable, Callable, Mapping

from agents.forge.refusals import BranchTaken, NotYet
from agents.workspace.git import git
from agents.workspace.repository import Repository
from config.problem import Problem
from config.redaction import start_of

OUR_PREFIX = "patchroom/"

Credentials = Callable[[], Awaitable[Mapping[str, str]]]


async def _persons_own() -> Mapping[str, str]:
    return {}


class Remote:
    def __init__(self, url: str, repository: Repository, credentials: Credentials = _persons_own) -> None:
        self.url = url
        self.repository = repository
        self._credentials = credentials

    async def fetch(self) -> None:
        await self.repository.fetch(self.url, await self._credentials())

    async def tip(self, branch: str) -> str | None:
        """As of the last fetch or push."""
        return await self._read(f"refs/remotes/origin/{branch}")

    async def deliver(self, branch: str, commit: str) -> None:
        tip = await self._tip_of_ours(branch)
        if tip == commit:
            return
        if tip and not await self._read(f"refs/delivered/{tip}"):
            if not await self.repository.is_ancestor(tip, commit):
                raise BranchTaken(branch)
            await self._write(f"refs/adopted/{branch}", tip)
        # A person's commits that we once built on are still theirs, even below a tip of ours.
        adopted = tip and await self._read(f"refs/adopted/{branch}")
        if adopted and not await self.repository.is_ancestor(adopted, commit):
            raise BranchTaken(branch)
        # Noted first, so that a push which outlives a crash is still known as ours.
        await self._write(f"refs/delivered/{commit}", commit)
        if not await self.swap(branch, tip, commit):
            raise BranchTaken(branch)

    async def withdraw(self, branch: str, commit: str) -> bool:
        tip = await self._tip_of_ours(branch)
        if tip is None:
            return True
        return await self.repository.is_ancestor(tip, commit) and await self.swap(branch, tip, None)

    async def swap(self, branch: str, old: str | None, new: str | None) -> bool:
        """False, and no change, if the branch isn't at `old`."""
        ref = f"refs/heads/{branch}"
        pushed = await git(
            self.repository.path,
            *("push", "--porcelain", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"),
            *(f"--force-with-lease={ref}:{old or ''}", "--", self.url, f"{new or ''}:{ref}"),
            env={"GIT_DIR": str(self.repository.path), **await self._credentials()},
            ok=(0, 1, 128),
        )
        # The fetch also tells an outage, which it raises as such, from a refusal.
        await self.fetch()
        now = await self.tip(branch)
        if pushed.code == 0 or now == new:
            return True
        if now != old:
            return False
        raise _refusal(branch, pushed.text, pushed.stderr)

    async def _tip_of_ours(self, branch: str) -> str | None:
        if not branch.startswith(OUR_PREFIX):
            raise Problem(f"{branch} is not the team's branch. The team writes only under {OUR_PREFIX}.")
        await self.fetch()
        return await self.tip(branch)

    async def _read(self, ref: str) -> str | None:
        found = await self.repository.run("rev-parse", "--quiet", "--verify", ref, ok=(0, 1))
        return found.text or None

    async def _write(self, ref: str, commit: str) -> None:
        await self.repository.run("update-ref", ref, commit)


def _refusal(branch: str, report: str, errors: str) -> NotYet:
    rejected = [line.rpartition("\t")[2] for line in report.splitlines() if line.startswith("!")]
    said = [line.strip() for line in errors.splitlines() if line.startswith(("remote:", "fatal:", "ERROR:"))]
    reason = start_of(" ".join([*said, *rejected]), 600).rstrip(".")
    return NotYet(
        f"The repository refused the push to {branch}: {reason}. "
        "Let Patchroom write to that branch, and it will carry on."
    )
