"""The one interface to wherever a repository lives."""

from typing import Protocol

from agents.forge.github.api import api_for
from agents.forge.github.forge import GitHubForge
from agents.forge.plain import PlainGit
from agents.forge.source import Source
from agents.workspace.repository import Repository
from config.settings import Settings


class Forge(Protocol):
    """Every call can be repeated after a crash, and then changes nothing a second time."""

    async def fetch(self) -> None:
        """Brings the team's clone up to date."""

    async def tip(self, branch: str) -> str | None:
        """As of the last fetch."""

    async def deliver(self, branch: str, commit: str) -> None:
        """Points our branch at the commit. Raises `BranchTaken` rather than drop anyone else's work."""

    async def merge(self, target: str, expected: str, commit: str, *, branch: str) -> str:
        """Lands `commit`, tested on top of `expected` and delivered on `branch`. Returns what landed.

        Raises `BaseMoved` if the target is no longer at `expected`, and `NotYet` if it must wait.
        The clone is up to date afterwards.
        """

    async def withdraw(self, branch: str, commit: str) -> bool:
        """Deletes our branch unless someone has added to it or is on it. Says whether it is gone."""


def open_forge(source: Source, repository: Repository, settings: Settings) -> Forge:
    if source.kind == "github":
        return GitHubForge(api_for(settings.github, source.location), repository)
    return PlainGit(source, repository)
