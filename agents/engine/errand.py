"""A team's background work outside any run. It is stored first, so a restart takes it up again."""

from typing import ClassVar

from agents.engine.crew import MOST_RETRIES, Crew, Effect, retry_at
from agents.forge.refusals import Outage, Refused
from agents.github.trouble import tell_unless_brief
from agents.messages.post import Address, post
from agents.messages.rooms import Notice
from config.log import about
from config.problem import Problem, Transient, as_problem
from config.value import Tagged
from storage import errands, teams
from storage.database import Tx, now
from storage.errands import StoredErrand
from storage.teams import Team


class Errand(Tagged):
    retries: ClassVar[int] = MOST_RETRIES
    # Nobody is waiting for it, so it outlasts any outage or refusal of GitHub's.
    patient: ClassVar[bool] = False

    reply_to: Address

    def send(self, tx: Tx, team: Team) -> None:
        payload = self.model_dump(mode="json")
        errands.add(tx, StoredErrand(team=team.id, type=type(self).__name__, payload=payload))

    async def run(self, crew: Crew, team: Team) -> Effect:
        """Does the outside work, which may be done twice. The effect commits once."""
        raise NotImplementedError

    def fail(self, tx: Tx, team: Team, problem: Problem) -> None:
        again = " Send the command again later." if isinstance(problem, Transient) else ""
        post(tx, self.reply_to, Notice(text=f"{problem}{again}"))


async def run_errand(crew: Crew, id: int) -> None:
    stored = await crew.db.read(errands.find, id)
    if stored is None or stored.wake_at > now():
        return
    errand = Errand.named(stored.type).model_validate(stored.payload)
    team = await crew.db.read(teams.get, stored.team)

    def finish(tx: Tx, effect: Effect) -> None:
        if errands.find(tx, id):
            errands.remove(tx, id)
            effect(tx)

    def retry(tx: Tx, trouble: Problem) -> None:
        if errands.find(tx, id):
            errands.update(tx, id, retries=stored.retries + 1, wake_at=retry_at(trouble, stored.retries))

    with about(team=team.name):
        try:
            await crew.db.write(finish, await errand.run(crew, team))
        except Exception as error:
            problem = as_problem(error)
            if errand.patient and isinstance(problem, Outage | Refused):
                await crew.db.write(tell_unless_brief, team.id, problem, stored.retries)
                await crew.db.write(retry, problem)
            elif isinstance(problem, Transient) and stored.retries < errand.retries:
                await crew.db.write(retry, problem)
            else:
                await crew.db.write(finish, lambda tx: errand.fail(tx, team, problem))
