"""Stops a team's intake and spending, and lets them go on."""

from collections.abc import Collection

from agents.engine import transitions
from storage import evidence, runs, teams
from storage.database import Tx
from storage.runs import WaitsFor


def set_paused(tx: Tx, ids: Collection[int], paused: bool, person: str) -> None:
    for team in teams.set_paused(tx, ids, paused):
        evidence.for_team(tx, team, person, "pause" if paused else "resume", {})
        wake_withheld(tx, team)


def wake_withheld(tx: Tx, team: int) -> None:
    """Each run that waits to spend looks at the budget again."""
    for card, wait in runs.waits(tx, team).items():
        if wait in (WaitsFor.BUDGET, WaitsFor.RESUME):
            transitions.resume(tx, runs.latest(tx, card))
