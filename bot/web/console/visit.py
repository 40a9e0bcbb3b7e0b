"""One signed-in person's look at one page, and what they may see."""

from collections.abc import Mapping
from dataclasses import dataclass

from starlette.exceptions import HTTPException
from starlette.responses import HTMLResponse

from agents.teams import people
from bot.commands.declaration import Installation
from bot.web.console.rendering import render
from storage import history, teams
from storage.database import Tx
from storage.grants import Rank
from storage.runs import Run
from storage.teams import Team


def missing() -> HTTPException:
    """The same for what doesn't exist and for what is another team's."""
    return HTTPException(404, "There is no such page, or it belongs to a team that you are not on.")


@dataclass(frozen=True)
class Visit:
    tx: Tx
    installation: Installation
    person: str
    form_token: str
    query: Mapping[str, str]

    def sees(self, team: int) -> bool:
        return people.rank_of(self.tx, self.person, team) > Rank.STRANGER

    def team(self, name: str) -> Team:
        team = teams.named(self.tx, name.lower())
        if not (team and self.sees(team.id)):
            raise missing()
        return team

    def run(self, id: str) -> Run:
        run = history.run(self.tx, number(id))
        if not (run and self.sees(run.team)):
            raise missing()
        return run

    @property
    def page(self) -> int:
        """Counted from 1."""
        return number(self.query.get("page", "1"))

    def show(self, template: str, **values: object) -> HTMLResponse:
        return render(template, 200, self.tx.redactor, visit=self, **values)


def number(written: str) -> int:
    if not (written.isascii() and written.isdigit() and len(written) < 13 and int(written)):
        raise missing()
    return int(written)
