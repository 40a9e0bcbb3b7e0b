"""Chooses who works next, by the graph's routes."""

from collections.abc import Sequence

from agents.engine.turn import Done, Stuck, Turn
from agents.jobs.custom import Judge, PathsFit
from agents.roles.patches import diff_of
from config.graph import END, Condition, Graph, Outcome, Route


async def choose(turn: Turn, done: Done) -> str | None:
    """None at the end."""
    fitting = [route for route in turn.node.routes if await _fits(turn, done.outcome, route.when)]
    for route in fitting:
        if not route.when.judge or await _judged(turn, route, fitting):
            return None if route.to == END else route.to
    reason, _, output = turn.facts.failure.partition("\n\n")
    raise Stuck(f"{reason} The team's blueprint has nobody to take it from here.".strip(), output)


def is_detour(graph: Graph, member: str, to: str, otherwise: str) -> bool:
    """Whether going `to` only adds members on the way to `otherwise`: it skips nobody, and starts no loop."""
    way = graph.usual_way(to)
    return otherwise in way and member not in way[: way.index(otherwise)]


async def _fits(turn: Turn, outcome: Outcome, when: Condition) -> bool:
    facts = turn.facts
    recorded: tuple[tuple[str, tuple[str, ...]], ...] = (
        (turn.card.kind, when.kind),
        (facts.proof.verdict if facts.proof else "", when.verdict),
        (facts.difficulty, when.difficulty),
    )
    if outcome not in when.outcomes or any(fact not in wanted for fact, wanted in recorded if wanted):
        return False
    if not (when.paths or when.only_paths):
        return True
    return facts.patch is not None and await turn.job(
        PathsFit(base=turn.base.commit, commit=facts.patch.commit, some=when.paths, every=when.only_paths)
    )


async def _judged(turn: Turn, route: Route, fitting: Sequence[Route]) -> bool:
    """A sentence that nobody could judge may add a check, but never skips one."""
    facts, sentence = turn.facts, route.when.judge
    if turn.has_model:
        diff = await diff_of(turn) if facts.patch else ""
        verdict = facts.proof.verdict if facts.proof else ""
        if opinion := await turn.job(
            Judge(sentence=sentence, request=turn.request, diff=diff, verdict=verdict)
        ):
            turn.record(
                "claim", {"about": "route", "sentence": sentence, "holds": opinion.yes, "why": opinion.why}
            )
            return opinion.yes
    later = fitting[fitting.index(route) :]
    otherwise = next((other.to for other in later if not other.when.judge), None)
    taken = otherwise is not None and is_detour(turn.run.graph, turn.step.member, route.to, otherwise)
    turn.record("unjudged_route", {"sentence": sentence, "to": route.to, "taken": taken})
    return taken
