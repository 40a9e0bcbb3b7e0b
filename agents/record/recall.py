"""Finds the runbooks nearest to a text."""

import logging

from agents.budget import Meter, shortfall
from agents.engine.crew import Crew
from agents.jobs.models import Embed
from config.problem import Problem
from storage import runbooks
from storage.database import Tx
from storage.runbooks import Meaning, Runbook
from storage.teams import Team

_MOST_FOUND = 3
_EMBEDDED_AT_ONCE = 64
_LONGEST_EMBEDDED = 4000


async def recall(crew: Crew, team: Team, text: str) -> tuple[Runbook, ...]:
    meaning = await _meaning(crew, team, text) if crew.settings.embedding_model else None
    return tuple(await crew.db.read(runbooks.nearest, team.source, text, meaning, _MOST_FOUND))


def fixed_paths(found: tuple[Runbook, ...]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(path for runbook in found if runbook.merged for path in runbook.paths))


async def _meaning(crew: Crew, team: Team, text: str) -> Meaning | None:
    """Runbooks that have no embedding yet get theirs in the same request."""
    if await crew.db.read(shortfall, team.id, "") is not None:
        return None
    model = crew.settings.embedding_model
    new = await crew.db.read(runbooks.without_meaning, team.source, model, _EMBEDDED_AT_ONCE)
    texts = [text, *(f"{runbook.title}\n{runbook.text}" for runbook in new)]
    job = Embed(texts=tuple(text[:_LONGEST_EMBEDDED] for text in texts))
    try:
        vectors = await crew.pool.run(team, job, Meter(crew.db, team.id, "", None))
    except Problem as problem:
        logging.getLogger("patchroom").warning("recalling by words alone: %s", problem)
        return None
    wanted, *meanings = (Meaning(model=model, vector=tuple(vector)) for vector in vectors)

    def store(tx: Tx) -> None:
        for runbook, meaning in zip(new, meanings, strict=True):
            runbooks.add_meaning(tx, runbook, meaning)

    await crew.db.write(store)
    return wanted
