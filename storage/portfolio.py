"""Questions that span cards, runs and links. Each reads an index of unfinished work, never the history."""

import json
from collections.abc import Collection
from typing import NamedTuple

from storage.database import Tx
from storage.runs import WaitsFor

_OWED_BY_PEOPLE = "('approval', 'answer', 'merge')"
_NEEDS_PEOPLE = "('approval', 'answer', 'merge', 'repository', 'budget', 'resume')"
_FOUNDATIONS = "cards INDEXED BY cards_foundation WHERE foundation AND lane NOT IN ('done', 'cancelled')"


class Load(NamedTuple):
    working: int
    with_people: int


def load(tx: Tx, team: int) -> Load:
    """Reviews of other people's pull requests are no part of it."""
    query = (
        f"SELECT count(*), count(*) FILTER (WHERE wait IN {_OWED_BY_PEOPLE})"
        " FROM runs INDEXED BY runs_live JOIN cards ON cards.id = card"
        " WHERE runs.team = ? AND ended_at IS NULL AND wait IS NOT 'cards' AND kind != 'review'"
    )
    under_way, with_people = tx.execute(query, (team,)).fetchone()
    return Load(under_way - with_people, with_people)


def wait_of(tx: Tx, card: str) -> WaitsFor | None:
    wait = tx.value("SELECT wait FROM runs WHERE card = ? AND ended_at IS NULL", card)
    return WaitsFor(wait) if wait else None


def teams_needing_people(tx: Tx) -> set[int]:
    query = (
        "SELECT DISTINCT team FROM cards WHERE blocked IS NOT NULL"
        f" UNION SELECT DISTINCT team FROM runs WHERE ended_at IS NULL AND wait IN {_NEEDS_PEOPLE}"
    )
    return {row[0] for row in tx.execute(query)}


def teams_on_critical_path(tx: Tx) -> set[int]:
    query = f"SELECT DISTINCT team FROM links WHERE active UNION SELECT DISTINCT team FROM {_FOUNDATIONS}"
    return {row[0] for row in tx.execute(query)}


def teams_with_runs(tx: Tx) -> set[int]:
    return {row[0] for row in tx.execute("SELECT DISTINCT team FROM runs WHERE ended_at IS NULL")}


def standing_teams(tx: Tx) -> set[int]:
    return {row[0] for row in tx.execute("SELECT id FROM teams WHERE keep")}


def paused_teams(tx: Tx, among: Collection[int]) -> set[int]:
    query = "SELECT id FROM teams WHERE id IN (SELECT value FROM json_each(?)) AND paused"
    return {row[0] for row in tx.execute(query, (json.dumps([*among]),))}


def notable(tx: Tx, team: int) -> list[str]:
    """The team's cards that wait for a person, then the blocked ones, then those on the critical path."""
    queries = (
        f"SELECT card FROM runs INDEXED BY runs_live WHERE team = ? AND ended_at IS NULL"
        f" AND wait IN {_NEEDS_PEOPLE} ORDER BY id",
        "SELECT id FROM cards WHERE team = ? AND blocked IS NOT NULL ORDER BY rowid DESC",
        "SELECT blocker FROM links WHERE team = ? AND active GROUP BY blocker"
        " ORDER BY count(*) DESC, length(blocker), blocker",
        f"SELECT id FROM {_FOUNDATIONS} AND team = ?",
    )
    return list(dict.fromkeys(row[0] for query in queries for row in tx.execute(query, (team,))))


def unfinished(tx: Tx, teams: Collection[int]) -> list[str]:
    """What is under way first, and then the order in which cards start."""
    query = (
        "SELECT id FROM cards WHERE team IN (SELECT value FROM json_each(?))"
        " AND lane IN ('backlog', 'ready', 'in_progress', 'in_review')"
        " ORDER BY queued_by IS NOT NULL, foundation DESC, rowid"
    )
    return [row[0] for row in tx.execute(query, (json.dumps([*teams]),))]
