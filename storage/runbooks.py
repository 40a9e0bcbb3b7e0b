"""What each finished run learnt, kept by repository, and found again by words and by meaning."""

import heapq
import re
from collections import Counter
from collections.abc import Sequence

from config.value import Value
from storage.database import Tx
from storage.table import Table

# Ranking costs time for each match, so only this many are ranked: those of the rarest words, then the newest.
_MOST_RANKED = 4000
_MOST_WORDS = 24
_MOST_MEANINGS = 20_000
_CANDIDATES = 30
_FUSION = 60


class Runbook(Value):
    id: int = 0
    source: str
    card: str
    title: str
    text: str
    merged: bool
    paths: tuple[str, ...]


class Meaning(Value):
    model: str
    vector: tuple[float, ...]

    @property
    def signs(self) -> bytes:
        """One bit for each dimension. The share of bits that differ follows the angle between vectors."""
        return int("".join("01"[x > 0] for x in self.vector), 2).to_bytes(len(self.vector) // 8 + 1)


_table = Table("runbooks", Runbook)


def add(tx: Tx, runbook: Runbook) -> Runbook:
    runbook = _table.insert(tx, runbook)
    query = "INSERT INTO runbook_words (rowid, title, text) VALUES (?, ?, ?)"
    tx.execute(query, (runbook.id, runbook.title, runbook.text))
    return runbook


def without_meaning(tx: Tx, source: str, model: str, most: int) -> list[Runbook]:
    known = "SELECT coalesce(max(runbook), 0) FROM runbook_meanings WHERE source = ?1 AND model = ?2"
    return _table.select(tx, f"source = ?1 AND id > ({known}) ORDER BY id LIMIT ?3", source, model, most)


def add_meaning(tx: Tx, runbook: Runbook, meaning: Meaning) -> None:
    row = (runbook.source, meaning.model, runbook.id, meaning.signs)
    tx.execute("REPLACE INTO runbook_meanings VALUES (?, ?, ?, ?)", row)


def nearest(tx: Tx, source: str, text: str, meaning: Meaning | None, most: int) -> list[Runbook]:
    """Blends the two rankings by reciprocal rank."""
    scores: Counter[int] = Counter()
    for ranking in (_by_words(tx, source, text), _by_meaning(tx, source, meaning) if meaning else ()):
        scores.update({id: 10**6 // (_FUSION + rank) for rank, id in enumerate(ranking)})
    return [_table.get(tx, id) for id, _ in scores.most_common(most)]


def _by_words(tx: Tx, source: str, text: str) -> Sequence[int]:
    words = [f'"{word}"' for word in dict.fromkeys(re.findall(r"\w{2,60}", text.lower()))][:_MOST_WORDS]
    count = "SELECT count(*) FROM (SELECT 1 FROM runbook_words WHERE runbook_words MATCH ? LIMIT ?)"
    found = sorted((n, word) for word in words if (n := tx.value(count, word, _MOST_RANKED + 1)))
    if not found:
        return ()
    rare, matches = [], 0
    for n, word in found:
        if (matches := matches + n) <= _MOST_RANKED:
            rare.append(word)
    return _ranked(tx, source, rare) or _ranked(tx, source, [word for _, word in found[len(rare) :]][:3])


def _ranked(tx: Tx, source: str, words: Sequence[str]) -> Sequence[int]:
    if not words:
        return ()
    rows = tx.execute(
        "SELECT id FROM (SELECT w.rowid AS id, bm25(runbook_words, 3.0, 1.0) AS score FROM runbook_words w"
        " CROSS JOIN runbooks r INDEXED BY runbooks_by_source ON r.id = w.rowid AND r.source = ?"
        " WHERE runbook_words MATCH ? ORDER BY w.rowid DESC LIMIT ?) ORDER BY score, id DESC LIMIT ?",
        (source, " OR ".join(words), _MOST_RANKED, _CANDIDATES),
    )
    return [row[0] for row in rows]


def _by_meaning(tx: Tx, source: str, meaning: Meaning) -> Sequence[int]:
    wanted = int.from_bytes(meaning.signs)
    rows = tx.execute(
        "SELECT runbook, signs FROM runbook_meanings WHERE source = ? AND model = ?"
        " ORDER BY runbook DESC LIMIT ?",
        (source, meaning.model, _MOST_MEANINGS),
    )
    distances = (((wanted ^ int.from_bytes(signs)).bit_count(), id) for id, signs in rows)
    return [id for _, id in heapq.nsmallest(_CANDIDATES, distances)]
