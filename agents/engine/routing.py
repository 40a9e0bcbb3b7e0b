"""Chooses who works next, by the graph's routes."""

from agents.engine.turn import Done, Stuck, Turn
from config.graph import END, Condition


async def choose(turn: Turn, done: Done) -> str | None:
    """None at the end."""
    for route in turn.node.routes:
        if _fits(turn, done, route.when):
            return None if route.to == END else route.to
    reason, _, output = turn.facts.failure.partition("\n\n")
    raise Stuck(f"{reason} The team's blueprint has nobody to take it from here.".strip(), output)


def _fits(turn: Turn, done: Done, when: Condition) -> bool:
    facts = turn.facts
    recorded: tuple[tuple[str, tuple[str, ...]], ...] = (
        (turn.card.kind, when.kind),
        (facts.proof.verdict if facts.proof else "", when.verdict),
        (facts.difficulty, when.difficulty),
    )
    return done.outcome in when.outcomes and all(fact in wanted for fact, wanted in recorded if wanted)
