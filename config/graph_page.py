"""A graph as a Markdown page that people read and edit, and back."""

import hashlib
import json
import re
from typing import Any

from config.document import Lines, Place
from config.graph import END, Condition, Graph, Node, NodeType
from config.layout import gist, traits
from config.soundness import Flaw, check

_INTRODUCTION = """\
This is the team's compiled graph. Each section is a member, and work starts at the first. After a member, \
the first route that fits is taken.

To customize the team, edit the sections and upload this file with `!edit`. `!recompile` makes it again \
from the blueprint."""

_SAID = {
    "outcome": "the outcome is",
    "kind": "the kind is",
    "verdict": "the verdict is",
    "difficulty": "the difficulty is",
    "paths": "a path matches",
    "only_paths": "every path matches",
    "judge": "a model judges",
}
_VALUE = r'`[^`]+`|"(?:[^"\\]|\\.)*"|“[^”]*”|(?<![\w-])(?!(?i:and|or)\b)[\w-]+'
_OPENERS = {name: said.replace("the ", "(?:the )?").replace(" ", r"\s+") for name, said in _SAID.items()}
_CLAUSE = re.compile(
    "(?:"
    + "|".join(f"(?P<{name}>{opener})" for name, opener in _OPENERS.items())
    + rf")\s+(?P<values>(?:{_VALUE})(?:(?:,\s*|,?\s+or\s+)(?:{_VALUE}))*)(?:,?\s+and\s+(?=\S)|\Z)",
    re.IGNORECASE,
)
_ROUTE = re.compile(
    r"(?:if (?P<when>.*\S)|otherwise|always) ?(?:→|->) ?[*`]*(?P<to>[\w-]+)[*`]*\.?", re.IGNORECASE
)
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)])\s+(.*)")
_TRAIT = re.compile(r"(\w+)\s*:\s*(\S+)")
_DIAGRAM = re.compile(r"^```mermaid *\n((?:(?!```).*\n)*+)``` *$", re.MULTILINE)


def page_of(graph: Graph, team: str) -> str:
    shape = "branching" if graph.branching else "linear"
    parts = [f"# Team {team}", _INTRODUCTION, _diagram(graph), f"- shape: {shape}"]
    for name, node in graph.nodes.items():
        parts += [f"## {name}", *_section(node)]
    return "\n\n".join(filter(None, parts)) + "\n"


def redrawn(page: str, graph: Graph) -> str:
    """An edited page keeps what its author wrote, with a diagram that is true again."""
    return _DIAGRAM.sub(lambda _: _diagram(graph), page, count=1)


def spoken(when: Condition) -> str:
    def values(name: str, part: Any) -> str:
        if name == "judge":
            return json.dumps(part, ensure_ascii=False)
        return " or ".join(f"`{value}`" if "paths" in name else value for value in part)

    return " and ".join(f"{_SAID[name]} {values(name, part)}" for name, part in when if part)


def _section(node: Node) -> list[str]:
    stated = [
        node.type is not NodeType.STOCK and f"- type: {node.type}",
        node.outside and "- outside: yes",
        f"- review: {'yes' if node.review else 'no'}",
        f"- turns: {node.turns}",
    ]
    routes = [
        f"If {spoken(route.when)}" if not route.when.always else "Otherwise" if index else "Always"
        for index, route in enumerate(node.routes)
    ]
    return [
        "\n".join(line for line in stated if line),
        "\n".join(f"> {line}".rstrip() for line in node.instructions.splitlines()),
        "\n".join(f"{n + 1}. {said} → {node.routes[n].to}" for n, said in enumerate(routes)),
    ]


def _diagram(graph: Graph) -> str:
    """Nodes get numbers for names, since `end` and others are words of Mermaid's."""
    ids = {name: f"n{index}" for index, name in enumerate([*graph.nodes, END])}
    rows = ["flowchart TD"]
    for name, node in graph.nodes.items():
        rows.append(f'  {ids[name]}["{"<br>".join(filter(None, (name, traits(node))))}"]')
    rows.append(f'  {ids[END]}(["{END}"])')
    for name, node in graph.nodes.items():
        for route in node.routes:
            label = re.sub(r"[^\w ,./-]", lambda found: f"#{ord(found[0])};", gist(route.when))
            arrow = ("-.->" if route.goes_back else "-->") + (f'|"{label}"|' if label else "")
            rows.append(f"  {ids[name]} {arrow} {ids[route.to]}")
    drawing = "\n".join(rows)
    return f"```mermaid\n{drawing}\n  %% Drawn from the sections below. {_fingerprint(drawing)}\n```"


def _fingerprint(drawing: str) -> str:
    return hashlib.sha256("".join(drawing.split()).encode()).hexdigest()[:8]


def read_page(page: str, name: str) -> Graph:
    lines = Lines(name)
    data = _Reader(lines).read(_without_diagram(page, lines))
    graph = lines.validated(data, Graph)
    try:
        check(graph)
    except Flaw as flaw:
        place: Place = ("nodes", flaw.member)
        if flaw.route:
            place = (*place, "routes", graph.nodes[flaw.member].routes.index(flaw.route))
        raise lines.problem(place, flaw.sentence) from None
    return graph.sealed()


def _without_diagram(page: str, lines: Lines) -> str:
    """An edit of the diagram alone would seem to work, and change nothing."""
    if not (found := _DIAGRAM.search(page)):
        return page
    drawing, _, note = found[1].partition("%%")
    if note.split()[-1:] != [_fingerprint(drawing)]:
        raise lines.at(
            page.count("\n", 0, found.start()) + 1,
            "the diagram was edited, but it is only drawn from the sections below. Make the change there, "
            "and undo it here or delete the diagram.",
        )
    return page[: found.start()] + "\n" * found[0].count("\n") + page[found.end() :]


class _Reader:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._graph: dict[str, Any] = {"nodes": {}}
        self._member = ""

    def read(self, page: str) -> dict[str, Any]:
        visible = re.sub(r"(?ms)^<!--.*?(?:-->|\Z)", lambda found: "\n" * found[0].count("\n"), page)
        for number, line in enumerate(visible.split("\n"), 1):
            item = _ITEM.fullmatch(line.rstrip())
            if heading := re.match(r" {0,3}##(?!#)(.*)", line):
                self._member = heading[1].strip().lower()
                self._lines.note(("nodes", self._member), number)
                self._graph["nodes"][self._member] = {"instructions": "", "routes": []}
            elif not self._member:
                self._preamble(item[1] if item else "", number)
            elif quote := re.match(r" {0,3}> ?(.*)", line):
                self._graph["nodes"][self._member]["instructions"] += f"{quote[1]}\n"
            elif item:
                self._item(item[1], number)
            elif line.strip():
                raise self._lines.at(
                    number,
                    "this is no part of a member. Start instructions with >, a route with its number, and "
                    "a setting with a dash. Put a note between <!-- and -->.",
                )
        if not self._graph["nodes"]:
            raise self._lines.at(
                1, "this has no members, such as `## lead`. Start from what !blueprint sends."
            )
        start = next(iter(self._graph["nodes"]))
        self._lines.of["start",] = self._lines.of["nodes", start]
        return self._graph | {"start": start}

    def _preamble(self, item: str, number: int) -> None:
        if (trait := _TRAIT.fullmatch(item.lower())) and trait[1] == "shape":
            self._lines.note(("shape",), number)
            if trait[2] not in ("linear", "branching"):
                raise self._lines.at(number, "write `shape: linear`, or `shape: branching` to skip members.")
            self._graph["branching"] = trait[2] == "branching"

    def _item(self, item: str, number: int) -> None:
        node, place = self._graph["nodes"][self._member], ("nodes", self._member)
        if (trait := _TRAIT.fullmatch(item.lower())) and trait[1] not in ("instructions", "routes"):
            self._lines.note((*place, trait[1]), number)
            node[trait[1]] = trait[2]
        elif route := _ROUTE.fullmatch(re.sub(r"(`[^`]*`)|\s+", lambda found: found[1] or " ", item)):
            self._lines.note((*place, "routes", len(node["routes"])), number)
            node["routes"].append({"when": self._condition(route["when"] or "", number), "to": route["to"]})
        else:
            example = "`If the verdict is suspect → fixer`, `Otherwise → end` or `review: yes`"
            raise self._lines.at(number, f"this can't be read. Write it like {example}.")

    def _condition(self, written: str, number: int) -> dict[str, object]:
        condition: dict[str, object] = {}
        while written:
            clause = _CLAUSE.match(written)
            name = next((name for name in _SAID if clause and clause[name]), "")
            values = [self._value(v, number) for v in re.findall(_VALUE, clause["values"])] if clause else []
            if not clause or name in condition or (name == "judge" and len(values) > 1):
                raise self._lines.at(
                    number,
                    f"this condition can't be read. Join with `and` any of these, once each: "
                    f"{', '.join(_SAID.values())}. Put a pattern in backticks and a sentence in quotes.",
                )
            condition[name] = values[0] if name == "judge" else values
            written = written[clause.end() :]
        return condition

    def _value(self, written: str, number: int) -> str:
        if not written.startswith('"'):
            return written[1:-1] if written[0] in "`“" else written
        try:
            return str(json.loads(written, strict=False))
        except ValueError:
            raise self._lines.at(number, "between quotes, write a backslash twice.") from None
