"""Search by words across teams. A match has every word. `among` is the teams' ids, or None for all."""

import json
import re
from collections.abc import Sequence

from storage.database import Tx
from storage.evidence import Record, team_chain
from storage.runbooks import Runbook
from storage.table import Table

# Ranking costs time for each match, so only the newest are ranked.
_MOST_RANKED = 1000
_MOST_WORDS = 12
_AMONG = "SELECT value FROM json_each(?)"

_runbooks, _records = Table("runbooks", Runbook), Table("evidence", Record)


def runbooks(tx: Tx, among: Sequence[int] | None, text: str, most: int) -> list[Runbook]:
    """A team has all the runbooks of its repository, as in `!recall`."""
    theirs, held = "1", []
    if among is not None:
        sources = f"SELECT source FROM teams WHERE id IN ({_AMONG})"
        theirs, held = f"IN (SELECT id FROM runbooks WHERE source IN ({sources}))", [json.dumps(among)]
    if not text:
        return _runbooks.select(tx, f"{'id ' * bool(held)}{theirs} ORDER BY id DESC LIMIT ?", *held, most)
    rows = tx.execute(
        "SELECT id FROM (SELECT rowid AS id, bm25(runbook_words, 3.0, 1.0) AS score FROM runbook_words"
        f" WHERE runbook_words MATCH ? AND {'+rowid ' * bool(held)}{theirs} ORDER BY rowid DESC LIMIT ?)"
        " ORDER BY score, id DESC LIMIT ?",
        (_every_word(text), *held, _MOST_RANKED, most),
    )
    return [_runbooks.get(tx, id) for (id,) in rows.fetchall()]


def decisions(tx: Tx, among: Sequence[int] | None, text: str, most: int) -> list[tuple[str, Record]]:
    """With the team's name. A log goes on from that of an earlier team with the same name and repository."""
    terms = [f"text: ({_every_word(text)})"] if text else []
    if among is not None:
        ids = tx.execute(
            "SELECT earlier.id FROM teams JOIN teams earlier USING (name, source)"
            f" WHERE teams.id IN ({_AMONG}) AND earlier.id <= teams.id",
            (json.dumps(among),),
        )
        terms.append(f"team: ({' OR '.join(str(id) for (id,) in ids) or '0'})")
    matching = "WHERE decision_words MATCH ?" * bool(terms)
    score = "bm25(decision_words, 1.0, 0.0)" if text else "0"
    rows = tx.execute(
        f"SELECT name, teams.id, number FROM (SELECT rowid AS place, team, number, {score} AS score"
        f" FROM decision_words {matching} ORDER BY rowid DESC LIMIT ?) JOIN teams ON teams.id = team"
        " ORDER BY score, place DESC LIMIT ?",
        (*[" AND ".join(terms)] * bool(terms), _MOST_RANKED if text else most, most),
    )
    return [
        (name, record)
        for name, team, number in rows.fetchall()
        for record in _records.select(tx, "chain = ? AND number = ?", team_chain(team), number)
    ]


def _every_word(text: str) -> str:
    """Quoted, so that none is an operator."""
    return " ".join(f'"{word}"' for word in re.findall(r"\w+", text)[:_MOST_WORDS]) or '""'
