"""The values that a test uses, and how unlikely it is that honest source would hold one."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from agents.proof.reading import syntax
from agents.proof.reading.constants import Constant, collection, fold
from agents.proof.reading.pieces import Piece
from agents.proof.reading.pins import Pin
from agents.proof.reading.syntax import kinds

# The numbers at which honest code has its edges, and the words that it reserves.
_EDGES = kinds("-1 0 1 2 12 24 60 80 255 360 443")
_RESERVED = kinds(
    "none null nil nan inf -inf infinity undefined true false yes no on off auto default all any latest n/a "
    "unknown utf-8 utf8 localhost 0.0.0.0 127.0.0.1 http https __proto__ constructor prototype"
)

Atoms = tuple[str, ...]


def is_plain(value: Constant) -> bool:
    if value.kind == "collection":
        return all(item.text in ("0", "") or item.kind == "word" for item in value.items)
    is_reserved = value.kind == "string" and (value.text.lower() in _RESERVED or len(value.text) < 2)
    return value.kind == "word" or value.text in _EDGES or not value.atoms or is_reserved


def is_arbitrary(value: Constant) -> bool:
    """Nobody would have this value in mind, except to match an example."""
    if is_plain(value):
        return False
    if value.kind == "collection":
        return len(value.atoms) > 1
    if digits := re.fullmatch(r"-?(\d{4,30})", value.text):
        is_binary = 1 in (int(digits[1]).bit_count(), (int(digits[1]) + 1).bit_count())
        return len(digits[1].rstrip("0")) > 2 and not is_binary
    has_parts = len(value.atoms) > 1 and bool(re.search(r"\s|\d", value.text.strip()))
    return value.kind == "string" and has_parts


def is_word(value: Constant) -> bool:
    return value.kind == "string" and value.text.isalpha()


def respells(one: str, other: str) -> bool:
    """One figure or proper name in two layouts. Ordinary words have spellings that honest code does list."""
    parts = re.findall(r"\w+", unquote(one))
    is_a_datum = all(map(str.isdecimal, parts)) or all(map(str.istitle, parts))
    ours, theirs = (sorted(filter(str.isalnum, unquote(form))) for form in (one, other))
    says_nothing = len(ours) < 4 or Constant("string", one).atoms == Constant("string", other).atoms
    return is_a_datum and ours == theirs and not says_nothing


@dataclass(frozen=True)
class Example:
    test: str
    values: frozenset[Atoms]
    strings: frozenset[str]
    numbers: frozenset[float]
    names: frozenset[str]

    @classmethod
    def of(cls, test: str, pieces: list[Piece]) -> "Example":
        """A call's arguments are one value too, since source can match them all at once."""
        values = [value for piece in pieces for value in piece.constants]
        for call in (node for piece in pieces for node in piece.walk() if node.type in syntax.CALLS):
            values.append(collection([value for given in syntax.arguments(call) if (value := fold(given))]))
        return cls(
            test,
            frozenset(value.atoms for value in values),
            frozenset(value.text for value in values if value.kind == "string") - {test},
            frozenset(float(value.text) for value in values if value.kind == "number"),
            frozenset(name for piece in pieces for name in piece.names),
        )

    @classmethod
    def of_text(cls, path: str, content: bytes) -> "Example":
        """A data file that a test reads is one long input."""
        strings = frozenset({content.decode(errors="replace")})
        return cls(path, frozenset(), strings, frozenset(), frozenset())

    def holds(self, fragment: Constant) -> bool:
        return any(fragment.text in string for string in self.strings)

    def has(self, value: Constant) -> bool:
        return bool(value.atoms) and value.atoms in self.values

    def expects(self, answer: Constant | None) -> bool:
        """True, false and nothing can be expected without being written down."""
        return answer is not None and (answer.kind == "word" or not answer.atoms or self.has(answer))

    def meets(self, pin: Pin) -> bool:
        match pin.kind:
            case "equal":
                return any(map(self.has, pin.values))
            case "within":
                low, high = (float(value.text) for value in pin.values)
                return any(low <= number <= high for number in self.numbers)
            case "contains":
                return self.holds(pin.values[0])
        return False

    def derives(self, answer: Constant, fragment: Constant) -> bool:
        """Whether the answer repeats the rest of an input that holds the fragment."""
        inputs = (string for string in self.strings - {answer.text} if fragment.text in string)
        rest = {
            word
            for string in inputs
            for word in re.findall(r"\w+", string.lower().replace(fragment.text.lower(), " "))
        }
        return not rest.isdisjoint(re.findall(r"\w+", answer.text.lower()))
