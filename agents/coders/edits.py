"""Changes a file's text and nothing else: its line endings, its BOM and its odd bytes stay."""

import re
from collections import Counter
from difflib import get_close_matches

from agents.coders.prompts import fence
from config.problem import Problem

_BOM = "\ufeff"
_LONGEST_LINE = 500
_MOST_COMPARED = 300


def lines_of(data: bytes) -> list[str]:
    """Numbered as git and compilers do: a form feed starts no line."""
    text = data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    return text.removesuffix("\n").split("\n") if text else []


def numbered(lines: list[str], first: int, last: int) -> list[str]:
    return [
        f"{number}\t{line[:_LONGEST_LINE]}{' [… line cut]' if len(line) > _LONGEST_LINE else ''}"
        for number, line in enumerate(lines[max(first, 1) - 1 : last], max(first, 1))
    ]


def rewritten(before: bytes, text: str) -> bytes:
    """`text` in the manner of the file that it replaces."""
    bom = _BOM if before.startswith(_BOM.encode()) else ""
    if before.count(b"\r\n") * 2 > before.count(b"\n"):
        text = re.sub(r"\r?\n", "\r\n", text)
    return (bom + text.removeprefix(bom)).encode()


def replaced(before: bytes, old: str, new: str, everywhere: bool) -> tuple[bytes, list[int]]:
    """The new content, and the line at which each replacement started."""
    old, new = old.replace("\r\n", "\n"), new.replace("\r\n", "\n")
    if old == new:
        raise Problem("`old` and `new` are the same, so nothing was changed.")
    text = before.decode(errors="surrogateescape")
    shape = r"\r?\n".join(map(re.escape, old.split("\n"))) if "\r\n" in text else re.escape(old)
    places, line, counted = [], 1, 0
    for found in re.finditer(shape, text):
        line += text.count("\n", counted, found.start())
        counted = found.start()
        places.append(line)
    if not places:
        raise Problem(f"`old` is not in the file, so nothing was changed. {_hint(lines_of(before), old)}")
    if len(places) > 1 and not everywhere:
        raise Problem(
            f"`old` occurs {len(places)} times (lines {', '.join(map(str, places[:10]))}), so nothing was "
            "changed. Include more of the lines around it, or set `everywhere`."
        )

    def in_place(found: re.Match[str]) -> str:
        if "\n" not in new:
            return new
        end = text.find("\n", found.start())
        end = end if end >= 0 else text.rfind("\n")
        return new.replace("\n", "\r\n") if text[end - 1 : end + 1] == "\r\n" else new

    return re.sub(shape, in_place, text).encode(errors="surrogateescape"), places


def _hint(lines: list[str], old: str) -> str:
    wanted = old.strip("\n").split("\n")
    if all(re.match(r"\s*\d+\t", line) for line in wanted):
        return "Leave out the line numbers and the tab after them."
    bare = [" ".join(line.split()) for line in lines]
    bare_wanted = [" ".join(line.split()) for line in wanted]
    start = _likeliest_start(bare, bare_wanted)
    if start is None:
        return "Nothing there is like it: read the file again."
    same = bare[start : start + len(wanted)] == bare_wanted
    shown = fence("\n".join(numbered(lines, start, start + len(wanted) + 1)), 4000)
    return f"{'This differs only in spaces or tabs' if same else 'The nearest text is'}:\n{shown}"


def _likeliest_start(lines: list[str], wanted: list[str]) -> int | None:
    """Each line that is in both votes for where the wanted text would start."""
    offsets = {line: offset for offset, line in enumerate(wanted) if line}
    votes: Counter[int] = Counter()
    for index, line in enumerate(lines):
        if line in offsets:
            votes[max(index - offsets[line], 0)] += len(line)
    if votes:
        return votes.most_common(1)[0][0]
    longest = max(wanted, key=len)
    words = set(re.findall(r"\w+", longest))
    short = [line for line in lines if len(line) <= _LONGEST_LINE]
    short.sort(key=lambda line: -len(words.intersection(re.findall(r"\w+", line))))
    near = get_close_matches(longest[:_LONGEST_LINE], short[:_MOST_COMPARED], n=1)
    return max(lines.index(near[0]) - wanted.index(longest), 0) if near else None
