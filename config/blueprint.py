"""A team as a person writes it, and its compiler."""

from typing import Any, NamedTuple

from pydantic import Field, model_validator

from config.document import Lines, Place, parse
from config.graph import (
    END,
    MOST_MEMBERS,
    MOST_ROUTES,
    Condition,
    Graph,
    Instructions,
    Member,
    Name,
    Node,
    NodeType,
    Outcome,
    Route,
    Turns,
)
from config.problem import did_you_mean
from config.soundness import BRINGS_A_CHANGE, Flaw, check, outcomes_of
from config.team import TeamSettings
from config.team_models import TeamModels
from config.value import Value

LARGEST_BLUEPRINT = 100_000

_WAYS_BACK = {Outcome.SENT_BACK: Member.FIXER, Outcome.CHANGED: Member.VERIFIER}


class Seat(Value):
    """An entry of `members`."""

    name: Name
    instructions: Instructions = ""
    read_only: bool | None = None
    review: bool = False
    outside: bool = False
    turns: Turns | None = None

    @model_validator(mode="before")
    @classmethod
    def _by_name(cls, written: object) -> object:
        """`- fixer`, and `- fixer: {review: true}`."""
        match [*written.items()] if isinstance(written, dict) else None:
            case [(name, dict(rest))] if name not in cls.model_fields and "name" not in rest:
                return {"name": name, **rest}
        return {"name": written} if isinstance(written, str) else written

    @property
    def type(self) -> NodeType:
        if isinstance(self.name, Member) and self.read_only is None:
            return NodeType.STOCK
        return NodeType.WRITER if self.read_only is False else NodeType.READER


class Blueprint(TeamModels):
    name: str = ""
    repo: str = ""
    gate: str = ""
    members: tuple[Seat, ...] = Field(min_length=1, max_length=MOST_MEMBERS)
    routes: dict[str, tuple[Route, ...]] = {}
    turns: Turns = 10
    policy: TeamSettings = TeamSettings()

    @property
    def models(self) -> TeamModels:
        return TeamModels.model_construct(**{name: getattr(self, name) for name in TeamModels.model_fields})

    @property
    def choices(self) -> dict[str, Any]:
        """The team's settings that it names."""
        chosen = self.policy.model_dump(mode="json", exclude_unset=True)
        return chosen | {"gate": self.gate} if self.gate else chosen


class Compiled(NamedTuple):
    blueprint: Blueprint
    graph: Graph
    # The team's settings as they were typed.
    typed: dict[str, Any]
    lines: Lines


def place_of(setting: str) -> tuple[str, ...]:
    return (setting,) if setting == "gate" else ("policy", setting)


def read_blueprint(text: str, name: str) -> Compiled:
    """No variable of the environment is ever read into it."""
    lines = Lines(name)
    data = parse(text, lines)
    blueprint = lines.validated(data, Blueprint)
    if "gate" in blueprint.policy.model_fields_set:
        raise lines.problem(
            ("policy", "gate"), "the gate is not part of `policy`. Move it to the left margin."
        )
    for key, routes in blueprint.routes.items():
        for index, route in enumerate(routes):
            if route.when.always and (place := ("routes", key, index, "when")) in lines.of:
                raise lines.problem(
                    place, "this condition is empty. Fill it in, or for a default leave it out."
                )
    try:
        graph = compile_blueprint(blueprint)
    except Flaw as flaw:
        raise lines.problem(_written_at(blueprint, flaw), flaw.sentence) from None
    typed = data.get("policy", {}) | ({"gate": blueprint.gate} if blueprint.gate else {})
    return Compiled(blueprint, graph, typed, lines)


def compile_blueprint(blueprint: Blueprint) -> Graph:
    """Linear and branching teams alike. Raises a `Flaw`."""
    names = [seat.name for seat in blueprint.members]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise Flaw(f"{twice} is listed twice. Keep one, and use `routes` to come back to it.", twice)
    written: dict[str, tuple[Route, ...]] = {}
    for key, routes in blueprint.routes.items():
        if (name := key.lower()) not in names:
            hint = did_you_mean(name, names) or " Add it there."
            raise Flaw(f"there are routes after {key}, who is not among the members.{hint}", key)
        if name in written or len(routes) > MOST_ROUTES:
            raise Flaw(f"give {name} one list of routes, with at most {MOST_ROUTES} in it.", key)
        written[name] = routes
    nodes = {
        seat.name: Node(
            type=seat.type,
            instructions=seat.instructions,
            review=seat.review,
            outside=seat.outside,
            turns=seat.turns or blueprint.turns,
            routes=_routes(seat, written.get(seat.name, ()), following, names),
        )
        for seat, following in zip(blueprint.members, [*names[1:], END], strict=True)
    }
    graph = Graph(start=names[0], branching=any(written.values()), nodes=nodes)
    check(graph)
    return graph.sealed()


def _routes(seat: Seat, written: tuple[Route, ...], following: str, names: list[str]) -> tuple[Route, ...]:
    """What was written, with the ways that every team needs and a default."""
    branches, default = written, Route(to=following)
    if written and written[-1].when.always:
        branches, default = written[:-1], written[-1]
    supplied = [
        Route(when=Condition(outcome=(outcome,)), to=member)
        for outcome, member in _WAYS_BACK.items()
        if outcome in outcomes_of(seat.name, seat.type) and member in names
    ]
    if seat.name == Member.LEAD and Member.VERIFIER in names:
        # Ahead of any branch that doesn't ask about the kind.
        cut = max((index + 1 for index, route in enumerate(branches) if route.when.kind), default=0)
        straight = Route(when=Condition(kind=BRINGS_A_CHANGE), to=Member.VERIFIER)
        branches = (*branches[:cut], straight, *branches[cut:])
    return (*branches, *supplied, default)


def _written_at(blueprint: Blueprint, flaw: Flaw) -> Place:
    for key, routes in blueprint.routes.items():
        if key.lower() == flaw.member and flaw.route in routes:
            return "routes", key, routes.index(flaw.route)
    # Where no written route is at fault, the order of the members is.
    for name in (flaw.route.to if flaw.route else None, flaw.member):
        if seats := [index for index, seat in enumerate(blueprint.members) if seat.name == name]:
            return "members", seats[-1]
    return "routes", flaw.member
