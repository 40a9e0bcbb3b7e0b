"""Reads a YAML or JSON file into a typed value. Every error names the line and the remedy."""

import json
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from config.problem import Problem, did_you_mean

M = TypeVar("M", bound=BaseModel)
Place = tuple[str | int, ...]

LARGEST_FILE = 1_000_000
DEEPEST = 20
MOST_VALUES = 50_000

_VARIABLE = re.compile(r"\$\{(\w+)\}")
_TAG = re.compile("![^!]")
_CURLY = "“”‘’"


class Lines:
    """The line on which each value of a file was written."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.of: dict[Place, int] = {(): 1}

    def at(self, line: int, sentence: str) -> Problem:
        return Problem(f"{self.name}, line {line}: {sentence}")

    def problem(self, place: Place, sentence: str) -> Problem:
        while place not in self.of:
            place = place[:-1]
        return self.at(self.of[place], sentence)

    def note(self, place: Place, line: int) -> None:
        """Refuses a key that was written before."""
        if earlier := self.of.get(place):
            raise self.at(line, f"{place[-1]} is already set on line {earlier}. Keep one.")
        self.of[place] = line

    def validated(self, data: object, model: type[M]) -> M:
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            # A misspelt key explains the one that is missing.
            first = min(invalid.errors(), key=lambda error: error["type"] != "extra_forbidden")
            raise self.problem(first["loc"], explain(model, first)) from None


def read_document(path: Path, model: type[M], variables: Mapping[str, str] | None = None) -> M:
    """With `variables`, `${NAME}` in a value is replaced."""
    lines = Lines(str(path))
    return lines.validated(parse(read_text(path), lines, variables), model)


def read_text(path: Path, largest: int = LARGEST_FILE) -> str:
    try:
        with path.open("rb") as file:
            return decoded(file.read(largest + 1), str(path), largest)
    except OSError as error:
        raise Problem(f"Can't read {path}: {error.strerror}.") from None


def decoded(written: bytes, name: str, largest: int) -> str:
    """With no BOM, and a line feed at each line's end."""
    if len(written) > largest:
        raise Problem(f"{name} is over {largest:,} bytes. Is it the right file?")
    try:
        text = written.decode(json.detect_encoding(written))
    except UnicodeDecodeError as error:
        line = written.count(b"\n", 0, error.start) + 1
        raise Lines(name).at(line, "this is not UTF-8 text. Save it as UTF-8.") from None
    return re.sub("\r\n?", "\n", text)


def parse(text: str, lines: Lines, variables: Mapping[str, str] | None = None) -> Any:
    """Every scalar stays text, so that the schema decides whether `no` or `1.10` is a word."""
    root = compose(text, lines)
    return {} if root is None or is_empty(root) else _Reader(lines, variables).convert(root, ())


def compose(text: str, lines: Lines) -> yaml.Node | None:
    if text.lstrip().startswith("{"):
        # JSON may be indented with tabs, which it allows nowhere else and YAML not at all.
        text = text.replace("\t", " ")
    try:
        return _tree(text)
    except yaml.MarkedYAMLError as error:
        if "\xa0" in text:
            line = text.partition("\xa0")[0].count("\n") + 1
            raise lines.at(line, "this has a no-break space. Type a plain one in its place.") from None
        mark = error.problem_mark
        if error.context_mark and "scanning" in (error.context or ""):
            mark = error.context_mark
        raise lines.at(
            mark.line + 1 if mark else 1,
            f"this is not valid YAML ({error.problem}). Indent with spaces, and put straight quotes "
            "around a value that holds a colon or starts with @, * or {.",
        ) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise lines.at(line, "this has a control character. Remove it, and save as UTF-8 text.") from None
    except RecursionError:
        raise lines.at(1, f"nested more than {DEEPEST} levels deep. Simplify it.") from None


@lru_cache(maxsize=2)
def _tree(text: str) -> yaml.Node | None:
    """Nearly all the cost of a save, which reads the old text and the new one several times each."""
    root: yaml.Node | None = yaml.compose(text, Loader=yaml.SafeLoader)
    return root


def is_empty(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"


def explain(model: type[BaseModel], error: ErrorDetails) -> str:
    """One validation error as a sentence. It never repeats the value, which may be a secret."""
    place = error["loc"]
    name = ".".join(str(part) for part in place if part != "[key]")
    match error["type"]:
        case "extra_forbidden":
            known = _keys_at(model, place[:-1])
            hint = did_you_mean(str(place[-1]), known) or f" The keys here are {', '.join(known)}."
            return f"unknown key {name}.{hint}"
        case "missing":
            return f"{name} is missing. Add it."
        case "tuple_type" | "list_type":
            return f"{name} must be a list, such as [one, two]."
        case "too_long":
            return f"{name} can have at most {error['ctx']['max_length']} entries. Remove some."
        case "too_short":
            return f"{name} needs at least {error['ctx']['min_length']}. Add one."
        case "string_type":
            return f"{name} must be text. Put straight quotes around it."
        case "bool_parsing" | "bool_type":
            return f"{name} must be true or false."
        case "int_parsing" | "int_type" | "int_from_float":
            return f"{name} must be a whole number, in digits."
        case "model_type" | "dict_type":
            return f"{name or 'the file'} must hold `key: value` lines, with a space after each colon."
    reason = error["msg"].removeprefix("Value error, ")
    return f"{name}: {reason[0].lower()}{reason[1:]}." if name else f"{reason}."


def _keys_at(shape: Any, place: Place) -> list[str]:
    for part in place:
        match get_origin(shape):
            case None:
                shape = shape.model_fields[part].annotation
            case origin:
                shape = get_args(shape)[1 if origin is dict else 0]
    return list(getattr(shape, "model_fields", ()))


class _Reader:
    def __init__(self, lines: Lines, variables: Mapping[str, str] | None) -> None:
        self._lines = lines
        self._variables = variables

    def convert(self, node: yaml.Node, place: Place) -> object:
        lines, mark = self._lines, node.start_mark
        lines.of.setdefault(place, mark.line + 1)
        if len(place) > DEEPEST or len(lines.of) > MOST_VALUES:
            raise lines.problem(place, f"more than {DEEPEST} levels or {MOST_VALUES:,} values. Simplify it.")
        if _TAG.match(mark.buffer or "", mark.pointer or 0):
            raise lines.problem(place, "YAML drops a ! at the start. Put straight quotes around the value.")
        if isinstance(node, yaml.SequenceNode):
            return [self.convert(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        return self._scalar(node, place)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, object]:
        mapping = {}
        for key_node, value in node.value:
            if not isinstance(key_node, yaml.ScalarNode):
                raise self._lines.problem(place, "put straight quotes around a value that starts with {{.")
            key = key_node.value
            self._lines.note((*place, key), key_node.start_mark.line + 1)
            if not is_empty(value):
                mapping[key] = self.convert(value, (*place, key))
        return mapping

    def _scalar(self, node: yaml.Node, place: Place) -> str:
        # JSON writes an emoji as two escaped halves, which PyYAML leaves apart.
        text: str = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        if not getattr(node, "style", None) and text[:1] in tuple(_CURLY):
            raise self._lines.problem(place, 'this value has curly quotes. Use straight ones: "like this".')
        variables = self._variables
        if variables is None:
            return text
        for name in _VARIABLE.findall(text):
            if name not in variables:
                sentence = f"the environment variable {name} is not set. Export it first."
                raise self._lines.problem(place, sentence)
        return _VARIABLE.sub(lambda found: variables[found[1]], text)
