"""The lead puts the change on a branch of the repository, where people can try it."""

from agents.engine.turn import Done, Turn
from agents.facts import Method
from agents.jobs.repository import Deliver


async def work(turn: Turn) -> Done:
    if turn.patch.method is not Method.PERSON:
        delivery = Deliver(branch=f"patchroom/{turn.card.id}", commit=turn.patch.commit)
        await turn.job(delivery)
        turn.learn(branch=delivery.branch)
        turn.record("delivery", delivery)
    return Done()
