"""Checks a graph by following every way through it, for each kind of work."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple, assert_never, get_args

from config.graph import END, Graph, Member, Node, NodeType, Outcome, Route, Work
from config.problem import did_you_mean

# These come with their change, so the lead hands it straight to the verifier.
BRINGS_A_CHANGE: tuple[Work, ...] = ("check", "rollback")
_RESERVED = (END, "admin", "manager")
_OPEN_TO_OUTSIDERS = (Member.LOCATOR, Member.FIXER)


@dataclass
class Flaw(Exception):
    """The reader of each format finds the line."""

    sentence: str
    member: str
    route: Route | None = None


class Stage(IntEnum):
    """How far the change has come."""

    NONE = 0
    MADE = 1
    VERIFIED = 2
    DELIVERED = 3
    APPROVED = 4
    MERGED = 5


_COMES_FROM = {
    Stage.MADE: ("a change", Member.FIXER),
    Stage.VERIFIED: ("a verdict", Member.VERIFIER),
    Stage.DELIVERED: ("a delivered branch", Member.DELIVERY),
    Stage.APPROVED: ("an approval", Member.APPROVAL),
}


class _Visit(NamedTuple):
    member: str
    stage: Stage


_Hop = tuple[_Visit, Route]


def outcomes_of(name: str, type: NodeType) -> tuple[Outcome, ...]:
    """How a member's turn can end. The ways back that each needs follow from this."""
    match type:
        case NodeType.READER:
            return Outcome.DONE, Outcome.SENT_BACK
        case NodeType.WRITER:
            return Outcome.DONE, Outcome.CHANGED
        case NodeType.STOCK if name in (Member.DELIVERY, Member.APPROVAL, Member.MERGE):
            return tuple(Outcome)
        case NodeType.STOCK:
            return (Outcome.DONE, Outcome.SENT_BACK) if name == Member.VERIFIER else (Outcome.DONE,)
        case unknown:
            assert_never(unknown)


def check(graph: Graph) -> None:
    """Raises the first `Flaw`."""
    if graph.start != Member.LEAD:
        raise Flaw("the lead must come first, to fetch the repository. Put it there.", graph.start)
    for name, node in graph.nodes.items():
        _check_member(name, node)
        _check_routes(graph, name, node)
    reached = {kind: _walk(graph, kind) for kind in get_args(Work)}
    if END not in reached["fix"]:
        raise _endless(graph)
    for name in () if graph.branching else graph.nodes:
        if not any(name in members for members in reached.values()):
            raise Flaw(
                f"nothing leads to {name}, and a linear team skips nobody. Route to it, or remove it.", name
            )


def _check_member(name: str, node: Node) -> None:
    stock = isinstance(name, Member)
    if name == Member.REVIEWER:
        raise Flaw("the reviewer reads other people's pull requests, in runs of its own. For a review of the "
                   "team's changes, add a member with another name and `instructions`.", name)  # fmt: skip
    if name in _RESERVED:
        raise Flaw(f"the name {name} is taken. Choose another.", name)
    if stock and (node.instructions or node.type is not NodeType.STOCK):
        sentence = f"{name} is a stock member, whose work is fixed. Give a custom one another name."
        raise Flaw(sentence, name)
    if not stock and (not node.instructions or node.type is NodeType.STOCK):
        hint = did_you_mean(name, Member)
        sentence = f"{name} is no stock member.{hint} A custom one needs `instructions`, and reads or writes."
        raise Flaw(sentence, name)
    if node.review and name == Member.ARCHIVIST:
        raise Flaw(
            "the archivist only writes the record, so there is nothing to review. Remove `review`.", name
        )
    if node.outside and stock and name not in _OPEN_TO_OUTSIDERS:
        raise Flaw(f"an outside agent can be the locator, the fixer or a custom member, not {name}.", name)


def _check_routes(graph: Graph, name: str, node: Node) -> None:
    possible = outcomes_of(name, node.type)
    for index, route in enumerate(node.routes):
        if route.to != END and route.to not in graph.nodes:
            hint = did_you_mean(route.to, [*graph.nodes, END]) or " Add it there."
            raise Flaw(f"this route names {route.to}, who is not among the members.{hint}", name, route)
        if not route.when.outcomes & {*possible}:
            sentence = f"this route is never taken: {name} only ends as {' or '.join(possible)}. Remove it."
            raise Flaw(sentence, name, route)
        if route.when.always and index < len(node.routes) - 1:
            raise Flaw("a route with no condition is the default, so it must be the last.", name, route)
    if not node.routes or not node.routes[-1].when.always:
        raise Flaw(f"{name} has no default route. End its routes with one that has no condition.", name)


def _walk(graph: Graph, kind: Work) -> set[str]:
    """Any condition but the kind may turn out either way."""
    came: dict[_Visit, _Hop | None] = {_Visit(graph.start, Stage.NONE): None}
    waiting = deque(came)
    while waiting:
        visit = waiting.popleft()
        node = graph.nodes[visit.member]
        needs, gives = _terms(visit, node.type, kind)
        if visit.stage < needs or (visit.stage is Stage.MERGED and visit.member != Member.ARCHIVIST):
            raise _too_soon(visit, needs, came, kind)
        after = {Outcome.DONE: gives, Outcome.SENT_BACK: Stage.NONE, Outcome.CHANGED: Stage.MADE}
        for outcome in outcomes_of(visit.member, node.type):
            for route in _open_routes(node, outcome, kind):
                if (onward := _Visit(route.to, after[outcome])) not in came:
                    came[onward] = visit, route
                    if route.to != END:
                        waiting.append(onward)
    return {visit.member for visit in came}


def _terms(visit: _Visit, type: NodeType, kind: Work) -> tuple[Stage, Stage]:
    """What the member needs, and what there is after a turn that went well."""
    match type:
        case NodeType.READER:
            return Stage.NONE, visit.stage
        case NodeType.WRITER:
            return Stage.MADE, visit.stage
        case NodeType.STOCK:
            pass
        case unknown:
            assert_never(unknown)
    match member := Member(visit.member):
        case Member.LEAD:
            return Stage.NONE, Stage.MADE if kind in BRINGS_A_CHANGE else Stage.NONE
        case Member.LOCATOR | Member.ARCHIVIST | Member.REVIEWER:
            return Stage.NONE, visit.stage
        case Member.FIXER:
            return Stage.NONE, Stage.MADE
        case Member.VERIFIER:
            return Stage.MADE, Stage.VERIFIED
        case Member.DELIVERY:
            return Stage.VERIFIED, Stage.DELIVERED
        case Member.APPROVAL:
            return Stage.DELIVERED, Stage.APPROVED
        case Member.MERGE:
            return Stage.APPROVED, Stage.MERGED
    assert_never(member)


def _open_routes(node: Node, outcome: Outcome, kind: Work) -> Iterator[Route]:
    for route in node.routes:
        when = route.when
        if outcome in when.outcomes and kind in (when.kind or (kind,)):
            yield route
            if when.but(outcome=(), kind=()).always:
                return


def _endless(graph: Graph) -> Flaw:
    way = [graph.start]
    while True:
        *_, route = _open_routes(graph.nodes[way[-1]], Outcome.DONE, "fix")
        if route.to in way:
            sentence = f"the end can't be reached: {' → '.join([*way, route.to])} goes round. Add a way out."
            return Flaw(sentence, way[-1], route)
        way.append(route.to)


def _too_soon(visit: _Visit, needs: Stage, came: dict[_Visit, _Hop | None], kind: Work) -> Flaw:
    hops = []
    hop = came[visit]
    while hop:
        hops.append(hop)
        hop = came[hop[0]]
    way = " → ".join([*(earlier.member for earlier, _ in reversed(hops)), visit.member])
    if visit.stage is Stage.MERGED:
        sentence = f"only the archivist works after the merge. Move {visit.member} before it."
    else:
        what, giver = _COMES_FROM[Stage(visit.stage + 1) if needs is Stage.DELIVERED else needs]
        sentence = (
            f"a {kind} could reach {visit.member} without {what} ({way}). "
            f"Every way there must pass {giver} after the change is made."
        )
    return Flaw(sentence, hops[0][0].member, hops[0][1])
