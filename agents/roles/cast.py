"""Which role plays a node. The matches are exhaustive, so a new kind doesn't type-check until it is here."""

from collections.abc import Awaitable, Callable
from typing import assert_never

from agents.engine.turn import Done, Turn
from agents.roles import (
    approval,
    archivist,
    custom,
    delivery,
    fixer,
    lead,
    locator,
    merge,
    outside,
    reviewer,
    verifier,
)
from config.graph import Member, Node, NodeType

Role = Callable[[Turn], Awaitable[Done]]


def role_of(member: str, node: Node) -> Role:
    if node.outside:
        return outside.work
    match node.type:
        case NodeType.STOCK:
            return _stock(Member(member))
        case NodeType.READER:
            return custom.read
        case NodeType.WRITER:
            return custom.write
    assert_never(node.type)


def _stock(member: Member) -> Role:
    match member:
        case Member.LEAD:
            return lead.work
        case Member.LOCATOR:
            return locator.work
        case Member.FIXER:
            return fixer.work
        case Member.VERIFIER:
            return verifier.work
        case Member.DELIVERY:
            return delivery.work
        case Member.APPROVAL:
            return approval.work
        case Member.MERGE:
            return merge.work
        case Member.ARCHIVIST:
            return archivist.work
        case Member.REVIEWER:
            return reviewer.work
    assert_never(member)
