"""Jobs for an outside agent, which has no tree here."""

from agents.jobs.job import Job, Site
from config.problem import Problem, did_you_mean
from config.redaction import end_of

_LARGEST_READ = 5 * 10**6


class ApplyChange(Job):
    """Edits `start`, and gives the whole as one commit on the base. Nothing of the change is run."""

    name: str
    base: str
    start: str
    diff: str
    files: dict[str, str | None]
    message: str

    async def run(self, site: Site) -> str:
        from agents.workspace.git import GitError

        repository, head = site.workspace.repository, self.start
        try:
            if self.diff.strip():
                head = await repository.apply(head, self.diff.removesuffix("\n") + "\n", self.message)
            if self.files:
                files = {path: None if text is None else text.encode() for path, text in self.files.items()}
                head = await repository.amend(head, files, self.message)
        except GitError as error:
            raise Problem(
                f"The change doesn't apply to {self.start}: {end_of(error.stderr, 1000)}\n"
                "Make it against that commit, or send whole files."
            ) from None
        if await repository.tree_id(head) == await repository.tree_id(self.start):
            raise Problem("That changes nothing. Send the change as `diff` or as `files`.")
        head = await repository.combine(self.base, head, self.message)
        commit = await repository.squash(self.base, head, self.message)
        await repository.keep(self.name, commit)
        return commit


class ReadPath(Job):
    """A file's text, or the names in a folder."""

    commit: str
    path: str

    async def run(self, site: Site) -> str:
        repository, path = site.workspace.repository, self.path.removeprefix("./").strip("/")
        entries = {entry.path: entry for entry in await repository.files(self.commit)}
        if path in entries:
            data = await repository.read(self.commit, path) if entries[path].size <= _LARGEST_READ else None
            if data is None or b"\0" in data:
                raise Problem(f"{path} is not a text file of up to {_LARGEST_READ // 10**6} MB.")
            return data.decode(errors="replace")
        folder = "" if path in ("", ".") else f"{path}/"
        inside = (name.removeprefix(folder).partition("/") for name in entries if name.startswith(folder))
        if names := dict.fromkeys(name + slash for name, slash, _ in inside):
            return "\n".join(names)
        near = [name for name in entries if name.rpartition("/")[0] == path.rpartition("/")[0]]
        raise Problem(f"There is no {path[:200]} in {self.commit[:7]}.{did_you_mean(path, near[:1000])}")
