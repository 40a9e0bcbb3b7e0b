"""A compiled team: all that the engine knows of who works after whom."""

import hashlib
import re
from enum import StrEnum
from typing import Annotated, Literal, Self, TypeVar

from pydantic import AfterValidator, BeforeValidator, Field, StringConstraints, model_validator

from config.value import Value

T = TypeVar("T")

END = "end"
MOST_MEMBERS = 40
MOST_ROUTES = 20
# The time to match a pattern grows as a power of this.
_MOST_WILDCARDS = 4


class Member(StrEnum):
    """The stock members."""

    LEAD = "lead"
    LOCATOR = "locator"
    FIXER = "fixer"
    VERIFIER = "verifier"
    DELIVERY = "delivery"
    APPROVAL = "approval"
    MERGE = "merge"
    ARCHIVIST = "archivist"
    REVIEWER = "reviewer"


class NodeType(StrEnum):
    STOCK = "stock"
    # A custom member that only reads, and can send the change back.
    READER = "reader"
    # A custom member that can add to the change.
    WRITER = "writer"


class Outcome(StrEnum):
    DONE = "done"
    SENT_BACK = "sent_back"
    # The verdict no longer covers what would be merged.
    CHANGED = "changed"


def _name(written: str) -> str:
    name = written.strip().lower()
    if not re.fullmatch(r"[a-z][a-z0-9_-]{0,29}", name):
        raise ValueError("write a name of up to 30 letters (a to z), digits and dashes, such as security")
    return Member(name) if name in tuple(Member) else name


def _pattern(written: str) -> str:
    pattern = written.strip().removeprefix("./")
    if not pattern or not pattern.isprintable() or pattern[0] in "!#" or re.search(r"[`\\]", pattern):
        raise ValueError('write a pattern with forward slashes, such as docs/ or "*.md"')
    if len(re.findall(r"\*+", pattern)) > _MOST_WILDCARDS:
        raise ValueError(f"use at most {_MOST_WILDCARDS} of * and ** in a pattern, or split it in two")
    return pattern


def _listed(written: object) -> object:
    return [written] if isinstance(written, str) else written


def _word(written: object) -> object:
    return re.sub("[ -]", "_", written.strip().lower()) if isinstance(written, str) else written


def _tidy(text: str) -> str:
    return "\n".join(line.rstrip() for line in text.strip().splitlines())


# A stock member's name is read as its `Member`.
Name = Annotated[str, AfterValidator(_name)]
Instructions = Annotated[str, StringConstraints(max_length=20_000), AfterValidator(_tidy)]
Turns = Annotated[int, Field(ge=1, le=50)]
Word = Annotated[T, BeforeValidator(_word)]
OneOf = Annotated[tuple[T, ...], Field(max_length=100), BeforeValidator(_listed)]
_Pattern = Annotated[str, StringConstraints(max_length=200), AfterValidator(_pattern)]
_Sentence = Annotated[str, StringConstraints(max_length=500), AfterValidator(lambda s: " ".join(s.split()))]

Work = Literal["fix", "repair", "check", "rollback"]


class Condition(Value):
    """Holds when each part that is set holds."""

    outcome: OneOf[Word[Outcome]] = ()
    kind: OneOf[Word[Work]] = ()
    verdict: OneOf[Word[Literal["proven", "passed", "suspect", "failed"]]] = ()
    difficulty: OneOf[Word[Literal["small", "medium", "large", "architectural"]]] = ()
    # Some changed path matches one of these; every changed path does.
    paths: OneOf[_Pattern] = ()
    only_paths: OneOf[_Pattern] = ()
    # A sentence that a model judges.
    judge: _Sentence = ""

    @property
    def always(self) -> bool:
        return not any(part for _, part in self)

    @property
    def outcomes(self) -> frozenset[Outcome]:
        """A route is for work that went well, unless it says otherwise."""
        implied = (Outcome.SENT_BACK if v == "failed" else Outcome.DONE for v in self.verdict or ("",))
        return frozenset(self.outcome or implied)


class Route(Value):
    when: Condition = Condition()
    # A member, or `END`.
    to: Name

    @model_validator(mode="before")
    @classmethod
    def _as_people_write_it(cls, written: object) -> object:
        """`- default: fixer`, and a sentence straight after `when`."""
        match written:
            case {"default": to, **rest} if not rest:
                return {"to": to}
            case {"when": str(sentence), **rest}:
                if re.match(r"\s*(outcome|kind|verdict|difficulty|paths?)\s*(is\b|[=:])", sentence):
                    raise ValueError("write a fact as a key, such as when: {verdict: suspect}")
                return {"when": {"judge": sentence}, **rest}
        return written

    @property
    def goes_back(self) -> bool:
        return Outcome.DONE not in self.when.outcomes


class Node(Value):
    type: Word[NodeType] = NodeType.STOCK
    instructions: Instructions = ""
    # A person agrees before each of its turns. It belongs to the node, so no route leads round it.
    review: bool = False
    # An outside agent fills it, over MCP.
    outside: bool = False
    turns: Turns = 10
    routes: tuple[Route, ...] = Field((), max_length=MOST_ROUTES + 4)

    @property
    def default(self) -> str:
        return self.routes[-1].to


class Graph(Value):
    revision: str = ""
    start: Name
    # Its routes may leave members out.
    branching: bool = False
    nodes: dict[Name, Node] = Field(max_length=MOST_MEMBERS)

    def sealed(self) -> Self:
        """With a revision that names exactly this content."""
        content = self.model_dump_json(exclude={"revision"}, exclude_defaults=True)
        return self.but(revision=hashlib.sha256(content.encode()).hexdigest()[:12])

    def usual_way(self, start: str) -> list[str]:
        """From a member by default routes alone, to the end or until one comes round again."""
        way = [start]
        while way[-1] != END and (onward := self.nodes[way[-1]].default) not in way:
            way.append(onward)
        return way


# The same for every team, so that no blueprint can give a review a way to push or merge.
REVIEW = Graph(
    revision="review",
    start=Member.REVIEWER,
    nodes={
        Member.REVIEWER: Node(
            routes=(Route(when=Condition(outcome=(Outcome.CHANGED,)), to=Member.REVIEWER), Route(to=END)),
            turns=6,
        )
    },
)
