"""Reads a report: which words count for how much, and the frames, paths and names in it."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from itertools import pairwise
from typing import NamedTuple

from agents.search.terms import Splitter

LONGEST_REPORT = 40_000
_LONGEST_LINE = 2_000

_FILLER = """
a an the and or but if is are was were be been being it its this that these those of to in on at by for with
from as i we you my our me he she they them their there here not no do does did doing done have has had can
could should would will may might must so than then too very just also when where which who what why how
about into out up some any such only like think seem thank please don doesn isn t s ve m d ll re eg
description describe bug expected behavior behaviour reproduce issue problem example
"""
# Reports use these whatever they are about, and code seldom does, so they would pass for rare.
_COMMONPLACE = """
able actually add after all allow bar because before break broken call cannot case cause change code
consider correct correctly crash currently error fail failure feature file fix follow following foo found
get github give happen however improve incorrect incorrectly install instead know last line longer look make
maybe modified more most need new now occur one other output pip possible probably produce properly provide
python raise recent regression request result run see set since something step still support sure traceback
try unable unexpected unexpectedly use using version want way without work wrong
"""

_FILE = r"(?P<path>(?<![\w./\\~@+-])[\w./\\~@+-]{1,300}\.[A-Za-z]{1,6})"
_INNERMOST_LAST = [
    re.compile(r'File "(?P<path>[^"]{1,300})", line (?P<line>\d{1,7})(?:, in (?P<name>\w+))?'),
    re.compile(
        rf"^\s*(?:File )?(?:[A-Z]:)?{_FILE}(?::(?P<line>\d{{1,7}})[:,]?)? in (?:\w+\.)*(?P<name>[\w<]+)"
    ),
    re.compile(rf"^{_FILE}:(?P<line>\d{{1,7}}):(?: \w+| ?)$"),
]
_JAVA_FRAME = re.compile(r"^\s*at (?:\S+/)?([\w.]+)\.[\w$]+\.([\w$<>]+)\((\w+\.\w+):(\d{1,7})\)")
_INNERMOST_FIRST = re.compile(rf"{_FILE}[:(](?P<line>\d{{1,7}})\b")
_QUOTED_FILE = re.compile(rf"{_FILE}\b(?![(]|\.\w)(?:(?:#L|:)(?P<line>\d{{1,7}}))?")
_NAME = re.compile(r"\b[A-Za-z_]\w*(?:(?:\.|::)[A-Za-z_]\w*)*")

_MARKED = re.compile(r"`[^`\n]{1,60}`|\b\w+\(|\.\w+|\b\w+?(?:_|[a-z][A-Z])\w+")

_LISTED = re.compile(r"(-+>|\s)\s*\d+( |$)")
_ERROR = re.compile(r"(E\s+)?[\w.]*(Error|Exception|Warning)\b:")
_FORM = re.compile(r"[-*]?\s*[\w .()-]{1,30}[:= ]\s*v?\d+\.\d+\S*$|[\w-]+: None$|\*\*.{,40}\*\*:?$")
_HEADING = re.compile(r"#+ .{,40}$")
_STATEMENT = re.compile(r">>>|from \S+ import|import |class |def |return ")
_PLAIN_WORD = re.compile(r"[A-Za-z][a-z']*[,.:?]?")


class Zone(Enum):
    TITLE = auto()
    PROSE = auto()
    CODE = auto()
    ERROR = auto()
    TRACE = auto()


class Place(NamedTuple):
    path: str
    line: int = 0
    function: str = ""


class Report:
    def __init__(self, text: str) -> None:
        if len(text) > LONGEST_REPORT:
            text = f"{text[: LONGEST_REPORT // 2]}\n{text[-LONGEST_REPORT // 2 :]}"
        text = re.sub(r"<!--(?:(?!<!--|-->).)*-->|\x1b\[[\d;]*m", "", text, flags=re.DOTALL).strip()
        self._lines = [
            line[start : start + _LONGEST_LINE]
            for line in text.splitlines()
            for start in range(0, len(line) + 1, _LONGEST_LINE)
        ]
        self.splitter = Splitter()
        self._filler = frozenset(self.splitter.words(_FILLER))
        self.frames: list[Place] = []  # innermost first
        self.quoted_files: list[Place] = []
        lines = defaultdict(list)
        for zone, line in self._zoned():
            lines[zone].append(line)
        self.zones = {zone: "\n".join(lines[zone]) for zone in Zone}
        self.spellings: dict[str, str] = {}
        self._wholes: set[str] = set()
        self._compounds: set[str] = set()
        for token in dict.fromkeys(re.findall(r"\w+", "\n".join(self.zones.values()))):
            for word, spelling in self.splitter.spellings(token).items():
                self.spellings.setdefault(word, spelling)
            *parts, whole = self.splitter.words(token) or [token]
            self._wholes.add(whole)
            self._compounds.update([whole] if parts else [])
        self.words = self._weighted_words()
        self.title_words = frozenset(self.splitter.words(self.zones[Zone.TITLE]))

    def _zoned(self) -> Iterator[tuple[Zone, str]]:
        """Leaves out headings and lists of versions, which come from the project's form."""
        fenced = after_frame = False
        for number, line in enumerate(self._lines):
            bare = line.strip()
            is_frame = self._note_places(line)
            if number == 0:
                yield Zone.TITLE, line
            if bare.startswith("```"):
                fenced = not fenced
            elif is_frame or (after_frame and line[:1].isspace()) or (self.frames and _LISTED.match(line)):
                yield Zone.TRACE, line
            elif _ERROR.match(bare):
                yield Zone.ERROR, line
            elif number and not (_FORM.match(bare) or (_HEADING.match(bare) and not fenced)):
                words = bare.split()
                plain = len(words) >= 4 and 2 * sum(map(bool, map(_PLAIN_WORD.fullmatch, words))) >= len(
                    words
                )
                is_prose = plain and not fenced and not _STATEMENT.match(bare)
                yield Zone.PROSE if is_prose else Zone.CODE, re.sub(r"https?://\S+", " ", line)
            after_frame = is_frame

    def _note_places(self, line: str) -> bool:
        """Says whether the line is a frame of a stack trace or a compiler's complaint."""
        for pattern in _INNERMOST_LAST:
            if frame := pattern.search(line):
                self.frames.insert(0, _place(frame))
                return True
        if frame := _JAVA_FRAME.match(line):
            package, function, file, number = frame.groups()
            self.frames.append(Place(f"{package.replace('.', '/')}/{file}", int(number), function))
            return True
        if (frame := _INNERMOST_FIRST.search(line)) and re.match(r"\s*(at |-->|❯|thread '|\S+[:(]\d)", line):
            self.frames.append(_place(frame))
            return True
        self.quoted_files += map(_place, _QUOTED_FILE.finditer(line))
        return False

    def _weighted_words(self) -> dict[str, float]:
        counts = {zone: Counter(self.splitter.words(text)) for zone, text in self.zones.items()}
        title, prose = counts[Zone.TITLE], counts[Zone.PROSE]
        for zone in (Zone.TITLE, Zone.PROSE):
            # The report says "time zone" where the code says `timezone`.
            for pair in pairwise(re.findall(r"\w+", self.zones[zone])):
                glued = self.splitter.joined("".join(pair))
                if self._filler.isdisjoint(map(str.lower, pair)) and glued not in self.spellings:
                    counts[zone][glued] += 1
                    self.spellings[glued] = " ".join(pair)
        marked = set(
            self.splitter.words(" ".join(_MARKED.findall(self.zones[Zone.TITLE] + self.zones[Zone.PROSE])))
        )
        commonplace = set(self.splitter.words(_COMMONPLACE))
        leading = {word: math.exp(-place / 3) for place, word in enumerate(title)}
        weights = {
            word: math.exp(
                0.75 * (word in title)
                + 0.3 * leading.get(word, 0)
                + 0.5 * (word in title or word in prose)
                + 0.25 * math.log1p(prose[word])
                + 0.3 * (word in marked)
                # A compound's parts are counted as well.
                - 0.5 * (word in self._compounds)
                + 0.2 * (word in self._wholes)
                - 0.8 * (word in commonplace)
                + 0.1 * math.log1p(counts[Zone.CODE][word])
            )
            for zone in Zone
            for word in counts[zone]
            if not word.isdigit()
        }
        return {word: weight for word, weight in weights.items() if word not in self._filler} or weights

    def names(self) -> dict[str, float]:
        """Identifiers and `Owner.name`s, by how surely the report means code by them."""
        weights: dict[str, float] = {}
        for zone, worth in {Zone.TITLE: 1, Zone.PROSE: 0.6, Zone.ERROR: 0.3, Zone.CODE: 0.25}.items():
            text = self.zones[zone]
            for match in _NAME.finditer(text):
                parts = re.split(r"\.|::", match[0])
                as_code = len(parts) > 1 or text.startswith(("(", "`"), match.end()) or match[0] == text
                for name in (*parts, *map(".".join, pairwise(parts))):
                    sure = 1 if as_code or re.search("_|.[A-Z]", name) else 0.4 if name[0].isupper() else 0.1
                    weights[name] = max(weights.get(name, 0), worth * sure)
        return weights

    def pairs(self) -> dict[tuple[str, str], float]:
        weights: defaultdict[tuple[str, str], float] = defaultdict(float)
        for zone, worth in {Zone.TITLE: 1, Zone.PROSE: 0.5, Zone.ERROR: 0.4, Zone.CODE: 0.1}.items():
            for pair in dict.fromkeys(pairwise(self.splitter.parts(self.zones[zone]))):
                weights[pair] += worth * sum(word not in self._filler for word in pair) / 2
        return weights

    def statements(self) -> list[str]:
        """The lines that may quote a message or a piece of code."""
        return [
            line for zone, text in self.zones.items() if zone is not Zone.TRACE for line in text.splitlines()
        ]


def _place(match: re.Match[str]) -> Place:
    found = match.groupdict()
    return Place(found["path"].replace("\\", "/"), int(found["line"] or 0), found.get("name") or "")
