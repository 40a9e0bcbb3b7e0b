"""The archivist writes the runbook. Its summary follows the closing check, so that it covers this step."""

from agents.engine.turn import Done, Turn
from agents.record.runbook import write_runbook


async def work(turn: Turn) -> Done:
    turn.then(lambda tx: write_runbook(tx, turn.run, step=turn.step.id))
    return Done()
