"""Splits what a person typed into words, forgiving what phones do to text."""

import re

from config.problem import Problem

_DOUBLE, _SINGLE = '"“”„«»', "'‘’‚"
_STRAIGHT = str.maketrans(dict.fromkeys(_DOUBLE, '"') | dict.fromkeys(_SINGLE, "'") | {"\u00a0": " "})
# A quote opens only at the start of a word or after `name=`, so an apostrophe inside a word is just text.
_WORD = re.compile(
    r"""\s*(\w+=)?(?:"((?:\\"|[^"])*)"(?!\S)|'(.*?)'(?!\S)|`([^`]*)`(?!\S)|(\S*))""", re.DOTALL
)
_SPACED_OPTION = re.compile(r"\s*(\w+)[ ]+=[ ]*|\s*(\w+)=[ ]+(?=[\"'])")
_COMMAND = re.compile(r"[!/][ \u00a0]?([^\W\d_][\w-]*)[.:]?(?!\S)(.*)", re.DOTALL)
_INVISIBLE = "\u200b\u200e\u200f\u2060\ufeff"


def split_command(text: str) -> tuple[str, str] | None:
    """The command's name and what follows it, if the text has the form of a command."""
    found = _COMMAND.fullmatch(text.strip().strip(_INVISIBLE).strip())
    return (found[1].lower(), found[2]) if found else None


def as_shell(text: str) -> str:
    """Undoes a phone's curly quotes, and the dash that it makes of two hyphens."""
    return re.sub(r"(?<!\S)[—–]", "--", text.translate(_STRAIGHT))


class Words:
    def __init__(self, text: str) -> None:
        self._typed = text
        self._text = text.translate(_STRAIGHT)
        self._at = 0

    def __bool__(self) -> bool:
        return bool(self._text[self._at :].strip())

    def peek(self) -> str:
        """The next word as it stands, in lower case, with no closing punctuation."""
        return next(iter(self._text[self._at :].split(maxsplit=1)), "").lower().rstrip(".,:")

    def take(self) -> str:
        name, start = "", self._at
        if spaced := _SPACED_OPTION.match(self._text, start):
            name, start = f"{spaced[1] or spaced[2]}=", spaced.end()
        found = _WORD.match(self._text, start)
        assert found, "the pattern matches anywhere"
        bare = found[5]
        if bare and bare[0] in "\"'":
            raise Problem(f"The quote at {bare[:30]} is never closed, or has no space after it.")
        self._at = found.end()
        value = next(group for group in found.groups()[1:] if group is not None)
        return name + (found[1] or "") + (value.replace('\\"', '"') if found[2] else value)

    def rest(self) -> str:
        rest, self._at = self._typed[self._at :], len(self._typed)
        return rest.replace("\r\n", "\n").strip()


def unquoted(text: str) -> str:
    """Without the quotes, if one pair holds the whole text."""
    text = as_shell(text).strip()
    whole = re.fullmatch(r"""\"((?:\\"|[^"])*)"|'([^']*)'|`([^`]*)`""", text)
    return Words(text).take() if whole else text
