"""Stops a team's intake and spending, and lets them go on."""

from agents.engine import transitions
from storage import evidence, runs, teams
from storage.database import Tx
from storage.runs import WaitsFor
from storage.teams import Team


def set_paused(tx: Tx, team: Team, paused: bool, person: str) -> None:
    if team.paused != paused:
        teams.update(tx, team.id, paused=paused)
        evidence.for_team(tx, team.id, person, "pause" if paused else "resume", {})
        wake_withheld(tx, team.id)


def wake_withheld(tx: Tx, team: int) -> None:
    """Each run that waits to spend looks at the budget again."""
    for card, wait in runs.waits(tx, team).items():
        if wait in (WaitsFor.BUDGET, WaitsFor.RESUME):
            transitions.resume(tx, runs.latest(tx, card))
