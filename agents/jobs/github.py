"""Jobs on a pull request's branch. Only teams on GitHub run them."""

from agents.forge.github.forge import GitHubForge
from agents.forge.github.house_style import Description, describe, harmless, subject, template_at
from agents.jobs.job import Job, Site
from agents.workspace.changes import Identity
from agents.workspace.repository import PATCHROOM
from config.redaction import Redactor
from config.value import Value

_RECENT = 30


def _forge(site: Site) -> GitHubForge:
    assert isinstance(site.forge, GitHubForge)
    return site.forge


async def _subject(site: Site, title: str, base: str) -> str:
    recent = await site.workspace.repository.log(base, limit=_RECENT)
    return subject(title, [commit.subject for commit in recent])


async def _has_persons_commits(site: Site, tip: str, *known: str) -> bool:
    listed = await site.workspace.repository.run("log", "--format=%ce", tip, "--not", *known, "--")
    return bool({*listed.text.splitlines()} - {PATCHROOM.email})


# GitHub rebases no more than this.
_MOST_REBASED = 100


class Restyle(Job):
    """Gives the commit's tree as the repository likes its commits, on top of the branch if there is one.

    `start` is what the commit was made from. Reviewers then see each round as a commit of its own.
    """

    branch: str
    base: str
    start: str
    commit: str
    author: str
    sign_off: bool

    async def run(self, site: Site) -> str:
        repository = site.workspace.repository
        parent, tip = self.base, await site.forge.tip(self.branch)
        if tip and not await repository.is_ancestor(tip, self.base):
            # Delivery merges in what a person pushed meanwhile. A parent would claim to contain it already.
            parent = self.start if await _has_persons_commits(site, tip, self.base, self.start) else tip
        parents = [parent] if await repository.is_ancestor(self.base, parent) else [parent, self.base]
        tree = await repository.tree_id(self.commit)
        if parents == [parent] and await repository.tree_id(parent) == tree:
            return parent
        written = (await repository.run("log", "-1", "--format=%B", self.commit, "--")).text
        title, _, body = Redactor(site.settings.secrets()).text(written).partition("\n")
        name, _, email = self.author.removesuffix(">").rpartition(" <")
        author = Identity(name=name, email=email) if self.author else PATCHROOM
        trailer = f"Signed-off-by: {author.name} <{author.email}>" if self.sign_off else ""
        parts = (await _subject(site, title, self.base), harmless(body), trailer)
        return await repository.commit_tree(tree, parents, "\n\n".join(filter(None, parts)), author)


class PersonsTip(Job):
    """The tip of our branch, if a person has pushed to it what `ours` lacks."""

    branch: str
    ours: str

    async def run(self, site: Site) -> str | None:
        await site.forge.fetch()
        tip = await site.forge.tip(self.branch)
        return tip if tip and await _has_persons_commits(site, tip, self.ours) else None


class HasPersonsCommits(Job):
    base: str
    commit: str

    async def run(self, site: Site) -> bool:
        return await _has_persons_commits(site, self.commit, self.base)


class Propose(Job):
    """Gives the pull request's number and address. Its title is the subject of the change's first commit."""

    branch: str
    commit: str
    target: str
    base: str
    description: Description
    draft: bool

    async def run(self, site: Site) -> tuple[int, str]:
        repository, redact = site.workspace.repository, Redactor(site.settings.secrets()).text
        own = await repository.run("log", "--no-merges", "--format=%s", self.commit, "--not", self.base, "--")
        title = redact(harmless(own.text.rpartition("\n")[2]))[:250] or self.branch
        text = redact(describe(self.description, await template_at(repository, self.base)))
        pull = await _forge(site).propose(self.branch, self.commit, self.target, title, text, self.draft)
        return pull.number, pull.html_url


class FetchPull(Job):
    number: int

    async def run(self, site: Site) -> str:
        return await _forge(site).fetch_pull(self.number)


class Landed(Value):
    tree: str
    parent: str
    tested_tree: str


class ReadLanded(Job):
    commit: str
    tested: str | None

    async def run(self, site: Site) -> Landed:
        repository = site.workspace.repository
        return Landed(
            tree=await repository.tree_id(self.commit),
            parent=await repository.resolve(f"{self.commit}~{await self._commits_landed(site)}"),
            tested_tree=await repository.tree_id(self.tested) if self.tested else "",
        )

    async def _commits_landed(self, site: Site) -> int:
        """A merge or a squash lands one commit. A rebase lands a copy of each, with its subject."""
        repository = site.workspace.repository
        fork = self.tested and await repository.merge_base(self.tested, self.commit)
        own = (
            await repository.log(self.tested, since=fork, limit=_MOST_REBASED) if self.tested and fork else []
        )
        landed = [
            commit.subject for commit in await repository.log(self.commit, since=fork, limit=len(own) + 1)
        ]
        copies = 0
        for commit in own:
            copies += landed[copies : copies + 1] == [commit.subject]
        return max(copies, 1)
