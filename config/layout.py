"""Where each part of a graph's picture goes, in pixels from the top left. The PNG and the SVG both draw this.

Members stand in one column, which suits a phone. Each branch is a line of text in its member's box, and its
arrow leaves from there to the right. The ways back run on the left.
"""

import textwrap
from itertools import pairwise
from typing import assert_never

from config.graph import END, Condition, Graph, Node, NodeType, Route
from config.value import Value

TITLE_SIZE = 17
TEXT_SIZE = 13
LEGEND = "Dashed: the work is sent back, or has changed and is verified again."

_MARGIN, _WIDTH, _GAP, _LANE = 20, 340, 26, 14
_TITLE_ROW, _ROW, _PADDING = 36, 18, 12
_CHARACTERS = 46

Point = tuple[int, int]


class Label(Value):
    """`x` is its left edge, and `y` its vertical middle."""

    text: str
    x: int
    y: int


class Box(Value):
    member: str
    # None for the end.
    node: Node | None
    x: int
    y: int
    width: int
    height: int
    title: Label
    lines: tuple[Label, ...]


class Arrow(Value):
    """A line through the points, with its head at the last."""

    source: str
    target: str
    points: tuple[Point, ...]
    dashed: bool


class Layout(Value):
    width: int
    height: int
    boxes: tuple[Box, ...]
    arrows: tuple[Arrow, ...]
    legend: Label


def traits(node: Node) -> str:
    """What sets a member apart, in a few words."""
    match node.type:
        case NodeType.STOCK:
            kind = ""
        case NodeType.READER:
            kind = "custom, read-only"
        case NodeType.WRITER:
            kind = "custom, writes"
        case unknown:
            assert_never(unknown)
    return ", ".join(
        filter(None, (kind, "outside agent" * node.outside, "a person reviews first" * node.review))
    )


def gist(when: Condition) -> str:
    """A condition, short enough for a picture."""
    names = {"outcome": "", "paths": "it touches ", "only_paths": "it touches only "}
    parts = [
        f'"{part}"' if name == "judge" else names.get(name, f"{name} is ") + " or ".join(part)
        for name, part in when
        if part
    ]
    return textwrap.shorten(" and ".join(parts), 160, placeholder=" ...").replace("sent_back", "sent back")


def lay_out(graph: Graph) -> Layout:
    ways_back = [(name, r.to) for name, node in graph.nodes.items() for r in node.routes if r.goes_back]
    left_lanes = list(dict.fromkeys(to for _, to in ways_back))
    x = _MARGIN + _LANE * (len(left_lanes) + 1)
    order = [*graph.nodes, END]
    boxes: dict[str, Box] = {}
    exits: list[tuple[str, str, int]] = []
    y = _MARGIN
    for name, below in zip(order, [*order[1:], None], strict=True):
        node = graph.nodes.get(name)
        texts = _wrapped(traits(node)) if node else []
        for route in _branches(node, below):
            said = "by default" if route.when.always else f"if {gist(route.when)}"
            texts += _wrapped(f"{said}: {route.to}")
            exits.append((name, route.to, _row(y, len(texts) - 1)))
        boxes[name] = Box(
            member=name,
            node=node,
            x=x,
            y=y,
            width=_WIDTH,
            height=_TITLE_ROW + _ROW * len(texts) + 6 * bool(texts),
            title=Label(text=name, x=x + _PADDING, y=y + _TITLE_ROW // 2),
            lines=tuple(
                Label(text=text, x=x + indent, y=_row(y, n)) for n, (indent, text) in enumerate(texts)
            ),
        )
        y += boxes[name].height + _GAP
    middle, right = x + _WIDTH // 2, x + _WIDTH
    arrows = [
        Arrow(
            source=name,
            target=below,
            points=((middle, boxes[below].y - _GAP), (middle, boxes[below].y)),
            dashed=False,
        )
        for name, below in pairwise(order)
        if graph.nodes[name].default == below
    ]
    right_lanes = list(dict.fromkeys(to for _, to, _ in exits))
    for name, to, height in exits:
        lane = right + _LANE * (right_lanes.index(to) + 2)
        arrows.append(_round(name, to, (right, height), lane, boxes[to].y + 12, dashed=False))
    for name, to in dict.fromkeys(ways_back):
        lane = x - _LANE * (len(left_lanes) - left_lanes.index(to) + 1)
        height = boxes[name].y + 22 + 8 * (left_lanes.index(to) % 2)
        arrows.append(_round(name, to, (x, height), lane, boxes[to].y + 10, dashed=True))
    return Layout(
        width=max(right + _LANE * (len(right_lanes) + 1) + _MARGIN, 480),
        height=y + _MARGIN,
        boxes=tuple(boxes.values()),
        arrows=tuple(arrows),
        legend=Label(text=LEGEND, x=_MARGIN, y=y),
    )


def _branches(node: Node | None, below: str | None) -> list[Route]:
    """The routes that a plain arrow, downwards or back, doesn't explain."""
    return [
        route
        for route in (node.routes if node else ())
        if not (route.when.always and route.to == below)
        and not (route.goes_back and route.when.but(outcome=()).always)
    ]


def _wrapped(text: str) -> list[tuple[int, str]]:
    """Each line with its indent."""
    return [(_PADDING * (2 if n else 1), line) for n, line in enumerate(textwrap.wrap(text, _CHARACTERS))]


def _row(top: int, number: int) -> int:
    return top + _TITLE_ROW + _ROW * number + 6


def _round(source: str, target: str, start: Point, lane: int, height: int, dashed: bool) -> Arrow:
    points = (start, (lane, start[1]), (lane, height), (start[0], height))
    return Arrow(source=source, target=target, points=points, dashed=dashed)
