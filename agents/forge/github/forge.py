"""A repository on GitHub. Branches go by git, and merges by pull request."""

from datetime import UTC, datetime, timedelta
from hashlib import sha256

from agents.forge.github.api import Api
from agents.forge.github.checks import CheckState, commit_checks, newly_failed, require_finished
from agents.forge.github.comments import LONGEST_TEXT, marked
from agents.forge.github.merging import has_queue, is_queued, merge_pull, queued
from agents.forge.github.pulls import pull_from
from agents.forge.github.shapes import Pull
from agents.forge.refusals import BaseMoved, BranchTaken, NotYet, Outage, Pending, Refused
from agents.forge.remote import Remote
from agents.workspace.git import git
from agents.workspace.repository import Repository
from config.problem import Problem, Transient

CHECKS_APPEAR_WITHIN = timedelta(minutes=3)
_HABIT = 20


class GitHubForge:
    def __init__(self, api: Api, repository: Repository) -> None:
        self._api = api
        self._repository = repository
        self._remote = _Remote(api, repository)

    async def fetch(self) -> None:
        await self._remote.fetch()

    async def tip(self, branch: str) -> str | None:
        return await self._remote.tip(branch)

    async def fetch_pull(self, number: int) -> str:
        """The head of any pull request, a fork's too."""
        await self.fetch()
        clone, ref = self._repository.path, f"refs/pull/{number}/head"
        options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")
        env = {"GIT_DIR": str(clone), **await self._api.git_environment()}
        await git(clone, "fetch", *options, "--", self._api.git_url, f"+{ref}:{ref}", env=env)
        return (await self._repository.run("rev-parse", ref)).text

    async def deliver(self, branch: str, commit: str) -> None:
        await self._remote.deliver(branch, commit)

    async def propose(
        self, branch: str, commit: str, target: str, title: str, text: str, draft: bool
    ) -> Pull:
        """Delivers, and opens the branch's one pull request, or brings it up to date."""
        pull = await pull_from(self._api, branch)
        if pull and not pull.open:
            # Before the push: GitHub won't reopen once the branch has been rewritten.
            pull = None if pull.merged_at else await self._reopen(pull)
        await self.deliver(branch, commit)
        body = _sealed(text)
        if pull is None:
            return await self._open(head=branch, base=target, title=title, body=body, draft=draft)
        if pull.body != body and pull.body == _sealed(pull.body.partition("\n")[2]):
            await self._api.write("PATCH", f"/pulls/{pull.number}", Pull, body=body)
        return pull

    async def merge(self, target: str, expected: str, commit: str, *, branch: str) -> str:
        pull = await pull_from(self._api, branch)
        await self.fetch()
        if pull and pull.merged_at and pull.merge_commit_sha:
            return pull.merge_commit_sha
        if pull is None or not pull.open or pull.base.ref != target:
            raise Problem(f"{branch} has no open pull request into {target}, so nothing was merged.")
        if not await self._repository.is_ancestor(expected, commit):
            raise Problem(f"{commit[:7]} doesn't contain {expected[:7]}, so it is not what was tested.")
        # A push would throw it out of the queue, and the queue itself tests it on the moved base.
        if await is_queued(self._api, pull):
            raise queued(pull)
        if await self.tip(target) != expected:
            raise BaseMoved(target)
        # A queue merges the base in by itself. Pushing it first could go on for ever on a busy branch.
        left_to_queue = await has_queue(self._api, pull) and pull.head.sha == await self.tip(branch)
        if pull.head.sha != commit:
            if not await self._repository.is_ancestor(await self.tip(branch) or commit, commit):
                raise BranchTaken(branch)
            if not left_to_queue:
                await self.deliver(branch, commit)
                raise Pending(f"{target} has moved. I merged it in, tested that, and pushed it.")
        await self._require_green(pull, expected)
        methods = (
            ("merge", "squash", "rebase") if await self._merges(expected) else ("squash", "merge", "rebase")
        )
        landed = await merge_pull(self._api, pull, methods)
        await self.fetch()
        return landed

    async def withdraw(self, branch: str, commit: str) -> bool:
        return await self._remote.withdraw(branch, commit)

    async def _reopen(self, pull: Pull) -> Pull | None:
        await self.fetch()
        known = await self._repository.run("cat-file", "-e", pull.head.sha, ok=(0, 1))
        if await self.tip(pull.head.ref) is None and known.code == 0:
            await self.deliver(pull.head.ref, pull.head.sha)
        try:
            return await self._api.write("PATCH", f"/pulls/{pull.number}", Pull, state="open")
        except Refused as refusal:
            if refusal.status != 422:
                raise
            return None

    async def _open(self, **fields: object) -> Pull:
        try:
            return await self._api.write("POST", "/pulls", Pull, **fields)
        except Refused as refusal:
            if "already exists" in str(refusal):
                raise Transient("GitHub doesn't list the new pull request yet.") from None
            raise

    async def _require_green(self, pull: Pull, base: str) -> None:
        head, before = await commit_checks(self._api, pull.head.sha), await commit_checks(self._api, base)
        about = f"Pull request #{pull.number}"
        if failed := newly_failed(head, before):
            raise NotYet(f"{about} has failing checks: {', '.join(failed)}.")
        require_finished(pull.number, head)
        if pull.mergeable_state == "unstable" and not head.names(CheckState.FAILED):
            raise NotYet(f"{about} has a check that is not green, and that this sign-in can't read.")
        # A commit has no checks at all for the first moments after its push.
        fresh = datetime.now(UTC) - pull.updated_at < CHECKS_APPEAR_WITHIN
        if not head.all and fresh and (before.all or await self._has_workflows(pull.head.sha)):
            raise Pending(f"{about} waits for its checks: none has started.")

    async def _has_workflows(self, commit: str) -> bool:
        return bool((await self._repository.run("ls-tree", commit, ".github/workflows/")).text)

    async def _merges(self, tip: str) -> bool:
        """Whether this project has lately made merge commits."""
        recent = await self._repository.run("rev-list", "--first-parent", "--parents", f"-n{_HABIT}", tip)
        return any(line.count(" ") > 1 for line in recent.text.splitlines())


def _sealed(text: str) -> str:
    """The marker holds a hash of the text, so that a description which a person has edited is left alone."""
    text = text.strip()[: LONGEST_TEXT - 100].strip()
    return marked(sha256(text.encode()).hexdigest()[:12], text)


class _Remote(Remote):
    def __init__(self, api: Api, repository: Repository) -> None:
        super().__init__(api.git_url, repository, api.git_environment)
        self._api = api

    async def fetch(self) -> None:
        try:
            await super().fetch()
        except (Outage, NotYet):
            raise
        except Transient:
            raise Outage("GitHub can't be reached by git.") from None
        except Problem as problem:
            # git can't tell a wrong token from a wrong name. The API can, and gives the remedy.
            await self._api.about()
            raise Refused(str(problem)) from None
