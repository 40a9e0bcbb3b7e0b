"""One commit's files, with the environment, ready to be run and edited."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePosixPath

from agents.jobs.channel import Progress, silently
from agents.workspace.checkout import Checkout, snapshot
from agents.workspace.folder import LARGEST_READ, Folder
from agents.workspace.guest import Guest
from agents.workspace.outcome import Outcome, SetupFailed
from agents.workspace.repository import Repository
from agents.workspace.shell import SERVICE_FAILED, Shell, service_failure
from config.redaction import end_of

# Package managers would otherwise try to bring the read-only environment up to date.
_OFFLINE = {
    "UV_NO_SYNC": "1",
    "UV_OFFLINE": "1",
    "PIP_RETRIES": "0",
    "npm_config_offline": "true",
    "pnpm_config_verify_deps_before_run": "false",
    "CARGO_NET_OFFLINE": "true",
    "GOPROXY": "off",
}


class Tree:
    def __init__(
        self, repository: Repository, checkout: Checkout, shell: Shell, from_setup: Sequence[str], notes: str
    ) -> None:
        """`notes` says what the tree is known to lack, and ends the output of a command that fails."""
        site = shell.site
        self.path, self.inside = site.tree, str(site.inside / "tree")
        self.scratch, self.scratch_inside = site.root / "scratch", str(site.inside / "scratch")
        self._files = Folder(self.path, self.inside)
        self._scratch = Folder(self.scratch, self.scratch_inside)
        self._repository = repository
        self._checkout = checkout
        self._shell = shell
        self._from_setup = from_setup
        self._notes = notes
        # While a command runs, it could swap a folder that the next one mounts or that a commit walks.
        self._turn = asyncio.Lock()

    async def run(
        self,
        command: str,
        *,
        env: Mapping[str, str] | None = None,
        timeout: int | None = None,
        services: bool = True,
        progress: Progress = silently,
        guest: Guest | None = None,
    ) -> Outcome:
        """Starts the services, runs `compile` and then, if that passes, the command; `services=False` leaves
        out the first two. Raises SetupFailed if a service does not start. A guest compiles for itself."""
        build = self._shell.build
        shell = replace(self._shell, build=build.but(timeout=timeout or build.timeout))
        variables = {name: value for name, value in _OFFLINE.items() if name not in build.env} | dict(
            env or {}
        )
        ports, stdio = (guest.ports, guest.stdio) if guest else (None, None)
        if guest:
            shell = replace(shell, visible=guest.visible)
        elif services and build.compile:
            command = f"(\n{build.compile}\n) || exit\n{command}"
        async with self._turn:
            outcome = await shell.run(
                command,
                variables,
                lambda line: progress(end_of(line, 80)),
                services=services,
                ports=ports,
                stdio=stdio,
            )
        if outcome.exit_code == SERVICE_FAILED:
            for failure in map(service_failure, build.services):
                if outcome.output.endswith(failure + "\n"):
                    raise SetupFailed(f"{failure} Check its `command` and `ready` in `services`.", outcome)
        return outcome if outcome.ok else outcome.but(output=outcome.output + self._notes)

    def read(self, path: str, limit: int = LARGEST_READ) -> bytes:
        return self._files.read(path, limit)

    def write(self, path: str, data: bytes) -> None:
        source = PurePosixPath(self._files.write(path, data))
        self._checkout.written.add(str(source))
        # Python trusts bytecode whose source has the same size and the same time, to the second.
        for cached in self._files.files(str(source.parent / "__pycache__")):
            if PurePosixPath(cached).name.startswith(source.stem + "."):
                self._files.delete(cached)

    def delete(self, path: str) -> None:
        self._files.delete(path)

    def read_scratch(self, path: str, limit: int = LARGEST_READ) -> bytes:
        return self._scratch.read(path, limit)

    def scratch_files(self, folder: str) -> list[str]:
        """The files directly in `folder`, as paths that `read_scratch` takes."""
        return self._scratch.files(folder)

    async def commit(self, message: str) -> str | None:
        repository, parent = self._repository, self._checkout.commit
        async with self._turn:
            tree = await snapshot(repository, self._shell.site, self._checkout, self._from_setup)
        if tree == await repository.tree_id(parent):
            return None
        return await repository.commit_tree(tree, [parent], message)
