"""A team's place on GitHub."""

from dataclasses import dataclass

from agents.engine.crew import Crew
from agents.forge.github.api import Api, api_for
from agents.forge.github.checks import CheckState, branch_checks
from agents.forge.github.polling import begin
from storage.feeds import Feed
from storage.teams import Team


@dataclass(frozen=True)
class Outpost:
    crew: Crew
    team: Team
    feed: Feed
    api: Api

    @property
    def base(self) -> str:
        surveyed = self.team.survey["base"]["branch"] if self.team.survey else ""
        return self.team.settings.base or surveyed or self.feed.default_branch


def github_user(login: str) -> str:
    """As a requester or an actor. It is no Matrix id, so it has no rights in any room."""
    return f"github:{login}"


async def establish(crew: Crew, team: Team) -> Feed:
    """Notes where the repository stands, so that its past starts no work."""
    api = api_for(crew.settings.github, team.source)
    branch = (await api.about()).default_branch
    past, cursor = await begin(api)
    checks = await branch_checks(api, team.settings.base or branch)
    return Feed(
        id=team.id,
        default_branch=branch,
        past=past.model_dump(mode="json"),
        cursor=cursor.model_dump(mode="json"),
        red=tuple(checks.groups(CheckState.FAILED)),
    )
