"""Jobs on a team's search index."""

from agents.jobs.job import Job, Site
from agents.search.hits import Hit


class Index(Job):
    remote = True

    commit: str

    async def run(self, site: Site) -> None:
        from agents.search.locate import warm

        await warm(site.workspace.repository.path, self.commit, cache=site.workspace.cache)


class Locate(Job):
    remote = True

    commit: str
    text: str
    earlier_fixes: tuple[str, ...] = ()

    async def run(self, site: Site) -> tuple[Hit, ...]:
        from agents.search.locate import locate_commit

        workspace = site.workspace
        hits = await locate_commit(workspace.repository.path, **dict(self), cache=workspace.cache)
        return tuple(hits)
