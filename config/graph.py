"""A compiled team: all that the engine knows of who works after whom."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Literal

from config.value import Value

Fact = Literal["outcome", "kind", "verdict", "difficulty"]


class Member(StrEnum):
    LEAD = "lead"
    LOCATOR = "locator"
    FIXER = "fixer"
    VERIFIER = "verifier"
    DELIVERY = "delivery"
    APPROVAL = "approval"
    MERGE = "merge"
    ARCHIVIST = "archivist"
    REVIEWER = "reviewer"


class Route(Value):
    """Taken when each fact in `when` has one of the listed values."""

    when: dict[Fact, tuple[str, ...]] = {}
    to: Member | Literal["end"]


class Node(Value):
    routes: tuple[Route, ...]
    turns: int


class Graph(Value):
    revision: str
    start: Member
    nodes: dict[Member, Node]

    def after(self, member: Member, facts: Mapping[Fact, str]) -> Member | None:
        """Who works next, or None at the end. The compiler makes each node's last route a default."""
        routes = self.nodes[member].routes
        to = next(r.to for r in routes if all(facts[name] in values for name, values in r.when.items()))
        return None if to == "end" else to


# The same for every team, so that no blueprint can give a review a way to push or merge.
REVIEW = Graph(
    revision="review",
    start=Member.REVIEWER,
    nodes={
        Member.REVIEWER: Node(
            routes=(Route(when={"outcome": ("changed",)}, to=Member.REVIEWER), Route(to="end")), turns=6
        )
    },
)
