"""Reads what follows `!dispatch TEAM`: a title, and further lines that start with a field's name."""

import re
from difflib import get_close_matches
from typing import get_args

from agents.coders.tasks import Difficulty
from agents.portfolio.linking import MOST_BLOCKERS
from agents.teams import people
from bot.commands.declaration import Call
from config.problem import Problem
from config.value import Value
from storage import cards
from storage.cards import Card, Details
from storage.grants import Rank
from storage.teams import Team

_FIELD = re.compile(
    r"^[ \t\u00a0]*(spec|accept|difficulty|after|(?<!\A)foundation(?=[ \t\u00a0]*(?::|\.?[ \t\u00a0]*$)))"
    r"(?:[ \t\u00a0]*:|(?<=foundation)\.?)",
    re.IGNORECASE | re.MULTILINE,
)
_NAMES = ("spec", "accept", "difficulty", "after", "foundation")
_ANSWERS = {"": True, "yes": True, "true": True, "no": False, "false": False}


class Order(Value):
    title: str
    details: Details
    after: tuple[Card, ...]
    foundation: bool


def read_order(call: Call, team: Team, typed: str) -> Order:
    for label in re.findall(r"\n[ \t]*(\w+):", typed.lower()):
        if label not in _NAMES and (meant := get_close_matches(label, _NAMES, n=1, cutoff=0.87)):
            raise Problem(
                f"There is no field {label}:. Did you mean {meant[0]}:? "
                "If the line is part of the spec, start it with another word."
            )
    head, *fields = _FIELD.split(typed)
    title, _, text = head.strip().partition("\n")
    if not title:
        raise Problem("TITLE is missing. Put it on the first line, and spec: or accept: on lines below it.")
    spec, accept, after = [text], list[str](), list[str]()
    difficulty, foundation = "", False
    for key, value in zip(fields[::2], fields[1::2], strict=True):
        line, _, below = value.partition("\n")
        match key.lower():
            case "spec":
                spec.append(value)
            case "accept":
                accept += (re.sub(r"^\s*[-*•]\s", "", line).strip() for line in value.splitlines())
            case "difficulty":
                if (difficulty := value.strip().lower()) not in get_args(Difficulty):
                    raise Problem(f"difficulty: must be one of {', '.join(get_args(Difficulty))}.")
            case "after":
                words = [
                    word
                    for word in re.findall(r"[^\s,;]+", value.lower())
                    if word not in ("and", "-", "*", "•")
                ]
                if not words:
                    raise Problem("after: names no card. Write, for example, after: api-12, docs-3")
                after += (card_id(team.name, word) for word in words)
            case _:
                if (answer := line.strip().lower()) not in _ANSWERS:
                    raise Problem("Write foundation on a line of its own, with nothing after it.")
                foundation = _ANSWERS[answer]
                spec.append(below)
    if len({*after}) > MOST_BLOCKERS:
        raise Problem(f"A card can wait for {MOST_BLOCKERS} others at most. Name fewer in after:.")
    details = Details(
        text="\n".join(filter(None, map(str.strip, spec))),
        accept=(*filter(None, accept),),
        difficulty=difficulty,
    )
    blockers = tuple(_blocker(call, id) for id in dict.fromkeys(after))
    return Order(title=title.strip(), details=details, after=blockers, foundation=foundation)


def card_id(team: str, word: str) -> str:
    """A bare number is a card of the team's own."""
    word = re.sub("[‐‑–—]", "-", word.lower()).strip("`.")
    return f"{team}-{word.lstrip('#')}" if re.fullmatch(r"#?\d+", word) else word


def _blocker(call: Call, id: str) -> Card:
    card = cards.find(call.tx, id)
    if card is None or people.rank_of(call.tx, call.person, card.team) is Rank.STRANGER:
        raise Problem(
            f"after: names the cards to wait for, and there is no card {id[:60]}. !plan lists them. "
            "If the line is part of the spec, start it with another word."
        )
    return card
