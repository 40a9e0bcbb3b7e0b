"""Changes values in YAML or JSON text, and leaves the rest as it was written: comments, order and layout."""

import json
import re
import secrets
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import yaml

from config.document import Lines, compose, is_empty, parse
from config.problem import Problem, did_you_mean

_PLACEHOLDER = re.compile(r"(?<!\$)\{\{ *([A-Za-z_]+) *\}\}")
_ANCHOR = re.compile(r"&\S+\s+")
_NEEDS_NO_QUOTES = re.compile(r"(?!(?i:null)$)[A-Za-z0-9$/][\w $./=+-]*(?<! )", re.ASCII)
# An entry changed in place costs a parse. With more, the mapping is written anew, below its comments.
_MOST_IN_PLACE = 3


def filled(text: str, values: Mapping[str, str], lines: Lines) -> str:
    """Replaces each `{{NAME}}`, quoted or not. Whatever the value holds, it stays inside its scalar."""
    salt = secrets.token_hex(8)

    def stand_in(found: re.Match[str]) -> str:
        if found[1].upper() in values:
            return f"x{salt}{found[1].upper()}x"
        if not found[1].isupper():
            return found[0]
        known = ", ".join(values)
        hint = did_you_mean(found[1], (name.lower() for name in values)) or f" The placeholders: {known}."
        raise lines.at(text.count("\n", 0, found.start()) + 1, f"{found[0]} is no placeholder.{hint}")

    marked, mark = _PLACEHOLDER.sub(stand_in, text), re.compile(f"x{salt}([A-Z_]+)x")
    # This also bounds the tree that is walked next.
    parse(marked, Lines(lines.name))
    root = compose(marked, lines)
    for node in sorted({*_scalars(root)} if root else (), key=_start, reverse=True):
        used = [values[name] for name in mark.findall(node.value)]
        # A block stays one while each value is a plain line of text.
        if used and not (
            node.style in ("|", ">") and all(value and _one_line(value) == value for value in used)
        ):
            marked = _replaced(marked, node, mark.sub(lambda found: values[found[1]], node.value))
    return mark.sub(lambda found: _one_line(values[found[1]]), marked)


def with_scalars(text: str, place: tuple[str, ...], values: Mapping[str, str]) -> str:
    """Replaces values of the mapping at that place, all in one pass."""
    node: Any = compose(text, Lines(""))
    for key in place if values else ():
        node = next(inner for name, inner in node.value if name.value == key)
    found = {inner: values[name.value] for name, inner in node.value if name.value in values}
    for scalar in sorted(found, key=_start, reverse=True):
        text = _replaced(text, scalar, found[scalar])
    return text


def with_value(text: str, place: tuple[str, ...], value: Any, name: str) -> str:
    """`value` is text, or lists and mappings of text. None removes the key."""
    wanted = parse(text, Lines(name))
    *parents, key = place
    holder = wanted
    for parent in parents:
        holder = holder.setdefault(parent, {})
    if isinstance(value, dict) and isinstance(holder.get(key), dict):
        differing = [inner for inner in holder[key] | value if holder[key].get(inner) != value.get(inner)]
        if len(differing) <= _MOST_IN_PLACE:
            for inner in differing:
                text = with_value(text, (*place, inner), value.get(inner), name)
            return text
    if holder.get(key) == value:
        return text
    holder[key] = value
    root = compose(text, Lines(name))
    assert isinstance(root, yaml.MappingNode), "the text has been read as a mapping"
    changed = _put(text, root, place, value)
    with suppress(Problem):
        if _pruned(parse(changed, Lines(name))) == _pruned(wanted):
            return changed
    raise Problem(f"{key} can't be changed alone in {name}, which shares values by & and *. Write them out.")


def _replaced(text: str, scalar: yaml.Node, value: str) -> str:
    anchor = _ANCHOR.match(text, _start(scalar))
    return text[: anchor.end() if anchor else _start(scalar)] + _quoted(value) + text[_end(scalar, text) :]


def _put(text: str, mapping: yaml.MappingNode, place: tuple[str, ...], value: object) -> str:
    key, *rest = place
    index = next((index for index, (k, _) in enumerate(mapping.value) if k.value == key), None)
    old = None if index is None else mapping.value[index][1]
    if rest and isinstance(old, yaml.MappingNode):
        return _put(text, old, tuple(rest), value)
    for inner in reversed(rest):
        value = {inner: value}
    if mapping.flow_style:
        return _put_in_flow(
            text, mapping, index, None if value is None else f"{_quoted(key)}: {_quoted(value)}"
        )
    indent = " " * mapping.value[0][0].start_mark.column
    entry = "" if value is None else _block(key, value, indent)
    if index is None:
        end = _line_end(text, _end(mapping, text))
        return f"{text[:end]}\n{indent}{entry}{text[end:]}"
    key_node, old = mapping.value[index]
    start, end = _start(key_node), max(_end(old, text), _end(key_node, text) + 1)
    kept = "".join(f"{comment}\n{indent}" for comment in _comments(text, start, end, old))
    before, after = text[:start] + kept, text[end:]
    if not entry and not text[end : _line_end(text, end)].strip():
        return before.rstrip(" ") + text[_line_end(text, end) + 1 :]
    return before + entry + (after if entry else after.lstrip(" "))


def _put_in_flow(text: str, mapping: yaml.MappingNode, index: int | None, entry: str | None) -> str:
    spans = [(_start(key), _end(value, text)) for key, value in mapping.value]
    if index is None:
        if not spans:
            return f"{text[: _end(mapping, text) - 1]}{entry}{text[_end(mapping, text) - 1 :]}"
        start, end = spans[-1]
        indent = text[:start].rpartition("\n")[2]
        between = " " if indent.strip() else f"\n{indent}"
        return f"{text[:end]},{between}{entry}{text[end:]}"
    start, end = spans[index]
    if entry is None and (comma := re.match(r"\s*,\s*", text[end:])):
        end += comma.end()
    elif entry is None and (comma := re.search(r",\s*\Z", text[:start])):
        start = comma.start()
    return text[:start] + (entry or "") + text[end:]


def _block(key: str, value: object, indent: str) -> str:
    if isinstance(value, dict) and value:
        inner = f"{indent}  "
        return f"{_plain(key)}:" + "".join(f"\n{inner}{_block(k, v, inner)}" for k, v in value.items())
    return f"{_plain(key)}: {_plain(value)}"


def _plain(value: object) -> str:
    return value if isinstance(value, str) and _NEEDS_NO_QUOTES.fullmatch(value) else _quoted(value)


def _quoted(value: object) -> str:
    """As JSON, which is YAML too once whatever can't be printed is escaped."""
    return "".join(
        c if c.isprintable() else json.dumps(c)[1:-1] for c in json.dumps(value, ensure_ascii=False)
    )


def _one_line(value: str) -> str:
    return " ".join("".join(c if c.isprintable() else " " for c in value).split())


def _comments(text: str, start: int, end: int, value: yaml.Node) -> list[str]:
    for scalar in _scalars(value):
        first, last = _start(scalar), _end(scalar, text)
        text = text[:first] + "x" * (last - first) + text[last:]
    return re.findall(r"(?<=\s)#.*", text[start:end])


def _scalars(node: yaml.Node) -> Iterator[yaml.ScalarNode]:
    if isinstance(node, yaml.ScalarNode):
        yield node
    else:
        for child in node.value:
            for part in child if isinstance(child, tuple) else (child,):
                yield from _scalars(part)


def _start(node: yaml.Node) -> int:
    return int(node.start_mark.index)


def _end(node: yaml.Node, text: str) -> int:
    """Of its last character. A block's own mark runs on over the blank lines and comments that follow."""
    if isinstance(node, yaml.CollectionNode) and not node.flow_style:
        last = node.value[-1]
        # An alias has the marks of its anchor, which lie further up.
        return max(_end(part, text) for part in (last if isinstance(last, tuple) else (last,)))
    end = int(node.end_mark.index)
    return end if is_empty(node) else len(text[:end].rstrip())


def _line_end(text: str, position: int) -> int:
    return (text + "\n").index("\n", position)


def _pruned(data: object) -> object:
    if not isinstance(data, dict):
        return data
    return {key: inner for key, value in data.items() if (inner := _pruned(value)) not in (None, {})}
