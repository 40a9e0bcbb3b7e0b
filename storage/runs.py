"""Runs, and the states that they may move between."""

import secrets
from enum import StrEnum
from typing import NamedTuple

from pydantic import Field

from config.graph import Graph, Name
from config.problem import Problem
from config.team import TeamSettings
from config.value import Value
from storage.database import Tx, now
from storage.table import Json, Table


class RunState(StrEnum):
    QUEUED = "queued"
    AWAITING_DISPATCH = "awaiting_dispatch"
    DISPATCHED = "dispatched"
    RUNNING = "running"
    AWAITING_APPROVAL = "awaiting_approval"
    VERIFYING = "verifying"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


_ONWARD = {
    RunState.QUEUED: {RunState.AWAITING_DISPATCH, RunState.DISPATCHED},
    RunState.AWAITING_DISPATCH: {RunState.DISPATCHED},
    RunState.DISPATCHED: {RunState.RUNNING},
    RunState.RUNNING: {RunState.AWAITING_APPROVAL, RunState.VERIFYING},
    RunState.AWAITING_APPROVAL: {RunState.RUNNING},
    RunState.VERIFYING: {RunState.SUCCEEDED},
}


class WaitsFor(StrEnum):
    APPROVAL = "approval"
    ANSWER = "answer"
    REPOSITORY = "repository"
    MERGE = "merge"
    RETRY = "retry"
    BUDGET = "budget"
    RESUME = "resume"
    OUTSIDE = "outside"
    CARDS = "cards"


class Run(Value):
    id: int = 0
    card: str
    team: int
    requester: str
    state: RunState = RunState.QUEUED
    version: int = 0
    member: Name | None
    wait: WaitsFor | None = None
    wake_at: int | None = None
    retries: int = 0
    doing: str = ""
    started_at: int
    ended_at: int | None = None
    turns: dict[str, int] = {}
    usage: Json = {}
    graph: Graph
    policy: TeamSettings
    facts: Json = {}
    trace_id: str = Field(default_factory=lambda: secrets.token_hex(16))


class Turnable(NamedTuple):
    id: int
    version: int
    due_at: int


_table = Table("runs", Run)
add, get = _table.insert, _table.get
# For what leaves a step under way valid: progress, usage, and the step's own intent.
annotate = _table.update


def move(tx: Tx, run: Run, state: RunState | None = None, **changes: object) -> Run:
    """Raises the version, so a step that began before this can commit nothing."""
    state = state or run.state
    if run.state not in _ONWARD or state not in {
        run.state, *_ONWARD[run.state], RunState.FAILED, RunState.CANCELLED,
    }:  # fmt: skip
        raise ValueError(f"run {run.id} can't go from {run.state} to {state}")
    cleared = {"wait": None, "wake_at": None, "doing": "", "ended_at": None if state in _ONWARD else now()}
    return _table.update(tx, run.id, **cleared | changes, state=state, version=run.version + 1)


def last(tx: Tx, card: str) -> Run | None:
    return _table.first(tx, "card = ? ORDER BY id DESC", card)


def latest(tx: Tx, card: str) -> Run:
    if run := last(tx, card):
        return run
    raise Problem(f"{card} has never been started. !status {card} says where it stands.")


def live(tx: Tx, team: int) -> list[Run]:
    return _table.select(tx, "team = ? AND ended_at IS NULL ORDER BY id", team)


def turnable(tx: Tx) -> list[Turnable]:
    """Runs that need no person to go on, and when they are due."""
    rows = tx.execute(
        "SELECT id, version, coalesce(wake_at, 0) FROM runs INDEXED BY runs_live WHERE ended_at IS NULL"
        " AND state IN ('dispatched', 'running', 'verifying') AND (wait IS NULL OR wake_at IS NOT NULL)"
    )
    return [Turnable(*row) for row in rows]


def count_live(tx: Tx, team: int) -> int:
    return int(tx.value("SELECT count(*) FROM runs WHERE team = ? AND ended_at IS NULL", team))


def started_since(tx: Tx, team: int, requester: str, since: int) -> int:
    query = "SELECT count(*) FROM runs WHERE requester = ? AND started_at > ? AND team = ?"
    return int(tx.value(query, requester, since, team))


def waits(tx: Tx, team: int) -> dict[str, WaitsFor]:
    """By card."""
    query = "SELECT card, wait FROM runs WHERE team = ? AND ended_at IS NULL AND wait IS NOT NULL ORDER BY id"
    return {card: WaitsFor(wait) for card, wait in tx.execute(query, (team,))}


def hasten(tx: Tx, team: int, wait: WaitsFor) -> None:
    """The team's runs that wait for that look again now."""
    tx.execute("UPDATE runs SET wake_at = 0 WHERE team = ? AND ended_at IS NULL AND wait = ?", (team, wait))
    tx.touched.add("runs")
