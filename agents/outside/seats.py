"""Who fills an outside member of a run. A seat is held by a run token, which names the run and the member."""

from agents.teams import people, sign_in
from config.problem import Problem
from config.value import Value
from storage import cards, credentials, evidence, outside_steps, runs, steps, teams
from storage.cards import Card
from storage.credentials import Credential, CredentialKind
from storage.database import Tx
from storage.grants import Rank
from storage.outside_steps import OutsideStep
from storage.runs import Run, WaitsFor

MOST_LISTED = 50
# The run's end is what ends the token. This only clears its row away.
_TOKEN_SECONDS = 366 * 86400


class Seat(Value):
    """A coder has no person and no token, and its seat is good for one `step`."""

    run: int
    member: str
    person: str = ""
    token: int = 0
    step: int | None = None

    @property
    def actor(self) -> str:
        return f"outside {self.member}" if self.person else self.member


class Vacancy(Value):
    card: str
    title: str
    team: str
    member: str
    due_at: int
    taken_by: str


def seat_of(tx: Tx, token: Credential) -> Seat | None:
    """None once its person may no longer work on the team."""
    assert token.run and token.person, "a run token names both"
    if people.rank_of(tx, token.person, runs.get(tx, token.run).team) < Rank.MEMBER:
        return None
    return Seat(run=token.run, member=token.label, person=token.person, token=token.id)


def require_standing(tx: Tx, id: int) -> None:
    """A token can be ended while one of its calls is under way."""
    token = credentials.find(tx, id)
    if not token or (token.run and not seat_of(tx, token)):
        raise Problem("The token has ended.")


def awaited(tx: Tx, run: Run) -> OutsideStep | None:
    """The step that the run waits for an outside agent to close."""
    step = steps.open_in(tx, run.id) if run.wait is WaitsFor.OUTSIDE else None
    return outside_steps.find(tx, step.id) if step else None


def vacancies(tx: Tx, person: str, team: int | None = None) -> list[Vacancy]:
    """Steps whose seat is free, or is the person's own and has yet to be opened."""
    found: list[Vacancy] = []
    allowed: dict[int, bool] = {}
    for id, of_team in outside_steps.waiting_runs(tx):
        if of_team not in allowed:
            allowed[of_team] = team in (None, of_team) and people.rank_of(tx, person, of_team) >= Rank.MEMBER
        if not allowed[of_team]:
            continue
        run = runs.get(tx, id)
        step, holder = awaited(tx, run), _holder(tx, run)
        if step and (not holder or (holder == person and step.opened_by != person)):
            found.append(
                Vacancy(
                    card=run.card,
                    title=cards.get(tx, run.card).title,
                    team=teams.get(tx, run.team).name,
                    member=run.member or "",
                    due_at=step.due_at,
                    taken_by=holder,
                )
            )
            if len(found) == MOST_LISTED:
                break
    return found


def take(tx: Tx, card: Card, person: str, *, again: bool, parent: Credential | None = None) -> Credential:
    """Only `again` ends the seat's earlier token, so of two agents that race for a step, one gets it."""
    people.require(tx, person, card.team, Rank.MEMBER, "fill a role")
    run = runs.latest(tx, card.id)
    if not (awaited(tx, run) and run.member):
        raise Problem(f"{card.id} is not waiting for an outside agent. See !status {card.id}.")
    if holder := _holder(tx, run):
        if holder != person:
            people.require(tx, person, card.team, Rank.MAINTAINER, f"take this step from {holder}")
        if not again:
            raise Problem(f"{holder} has a token for this step. To end that one, take it with `again`.")
    credentials.remove(tx, *_tokens(tx, run))
    evidence.for_run(tx, run.id, person, "seat_taken", {"member": run.member})
    return sign_in.issue(
        tx,
        CredentialKind.RUN_TOKEN,
        _TOKEN_SECONDS,
        person=person,
        run=run.id,
        label=run.member,
        parent=parent,
    )


def _tokens(tx: Tx, run: Run) -> list[Credential]:
    return [token for token in credentials.of_run(tx, run.id) if token.label == run.member]


def _holder(tx: Tx, run: Run) -> str:
    return next((seat.person for token in _tokens(tx, run) if (seat := seat_of(tx, token))), "")
