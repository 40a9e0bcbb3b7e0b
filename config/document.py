"""Reads a YAML file into a typed value. Every error names the line and the remedy."""

import re
from collections.abc import Mapping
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
_CURLY = "“”‘’"


def read_document(path: Path, model: type[M], variables: Mapping[str, str] | None = None) -> M:
    """With `variables`, `${NAME}` in a value is replaced."""
    try:
        if path.stat().st_size > LARGEST_FILE:
            raise Problem(f"{path} is over {LARGEST_FILE:,} bytes. Is it the right file?")
        written = path.read_bytes()
    except OSError as error:
        raise Problem(f"Can't read {path}: {error.strerror}.") from None
    reader = _Reader(path, variables)
    data = reader.read(written)
    try:
        return model.model_validate(data)
    except ValidationError as invalid:
        first = invalid.errors()[0]
        raise reader.problem(first["loc"], explain(model, first)) from None


def explain(model: type[BaseModel], error: ErrorDetails) -> str:
    """One validation error as a sentence. It never repeats the value, which may be a secret."""
    place = error["loc"]
    name = ".".join(str(part) for part in place)
    match error["type"]:
        case "extra_forbidden":
            known = _keys_at(model, place[:-1])
            hint = did_you_mean(str(place[-1]), known) or f" The keys here are {', '.join(known)}."
            return f"unknown key {name}.{hint}"
        case "missing":
            return f"{name} is missing. Add it."
        case "tuple_type" | "list_type":
            return f"{name} must be a list, such as [one, two]."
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
    """Keeps every scalar as text, so that the schema decides whether `no` or `1.10` is a word."""

    def __init__(self, path: Path, variables: Mapping[str, str] | None) -> None:
        self._path = path
        self._variables = variables
        self._lines: dict[Place, int] = {(): 1}

    def read(self, written: bytes) -> object:
        try:
            root = yaml.compose(written, Loader=yaml.SafeLoader)
        except yaml.MarkedYAMLError as error:
            if b"\xc2\xa0" in written:
                self._lines[()] = written.partition(b"\xc2\xa0")[0].count(b"\n") + 1
                raise self.problem((), "this has a no-break space. Type a plain one in its place.") from None
            mark = error.problem_mark
            if error.context_mark and "scanning" in (error.context or ""):
                mark = error.context_mark
            self._lines[()] = mark.line + 1 if mark else 1
            raise self.problem(
                (),
                f"this is not valid YAML ({error.problem}). Indent with spaces, and put straight quotes "
                "around a value that holds a colon or starts with @, * or {.",
            ) from None
        except yaml.YAMLError:
            raise Problem(f"{self._path} is not UTF-8 text. Save it as UTF-8.") from None
        except RecursionError:
            raise self.problem((), f"nested more than {DEEPEST} levels deep.") from None
        return {} if root is None or _is_empty(root) else self._convert(root, ())

    def problem(self, place: Place, sentence: str) -> Problem:
        while place not in self._lines:
            place = place[:-1]
        return Problem(f"{self._path}, line {self._lines[place]}: {sentence}")

    def _convert(self, node: yaml.Node, place: Place) -> object:
        self._lines.setdefault(place, node.start_mark.line + 1)
        if len(place) > DEEPEST or len(self._lines) > MOST_VALUES:
            raise self.problem(place, f"more than {DEEPEST} levels or {MOST_VALUES:,} values. Simplify it.")
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, index)) for index, item in enumerate(node.value)]
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place)
        return self._scalar(node, place)

    def _mapping(self, node: yaml.MappingNode, place: Place) -> dict[str, object]:
        mapping = {}
        for key_node, value in node.value:
            key = str(key_node.value)
            earlier = self._lines.get((*place, key))
            self._lines[(*place, key)] = key_node.start_mark.line + 1
            if earlier:
                raise self.problem((*place, key), f"{key} is already set on line {earlier}. Keep one.")
            if not _is_empty(value):
                mapping[key] = self._convert(value, (*place, key))
        return mapping

    def _scalar(self, node: yaml.Node, place: Place) -> str:
        text: str = node.value
        if not getattr(node, "style", None) and text[:1] in tuple(_CURLY):
            raise self.problem(place, 'this value has curly quotes. Use straight ones: "like this".')
        variables = self._variables
        if variables is None:
            return text
        for name in _VARIABLE.findall(text):
            if name not in variables:
                raise self.problem(place, f"the environment variable {name} is not set. Export it first.")
        return _VARIABLE.sub(lambda found: variables[found[1]], text)


def _is_empty(node: yaml.Node) -> bool:
    return node.tag == "tag:yaml.org,2002:null"
