"""Small phrases that many messages share."""

import re
from collections.abc import Sequence

from agents.jobs.channel import Usage
from agents.jobs.repository import Size
from bot.wording.text import Text, joined, pre, t
from config.team import Budget
from config.units import show_dollars
from storage.spending import Spent

_DIFF_HEADER = re.compile(
    r'^diff --git "?a/(?P<path>.+?)"? "?b/(?P=path)"?\n'
    r"(?P<fate>(?:(?:new|old|deleted) (?:file )?mode \d+\n)*)"
    r"(?:index .*\n)?(?:--- .*\n\+\+\+ .*\n)?",
    re.MULTILINE,
)


def short(commit: str) -> Text:
    return t("`{}`", commit[:7])


def clipped(words: str, most: int) -> str:
    """On one line."""
    words = " ".join(words.split())
    return words if len(words) <= most else words[: most - 1].rstrip() + "…"


def sentence(words: str, most: int) -> str:
    words = clipped(words, most)
    return words if not words or words[-1] in ".!?…" else f"{words}."


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> Text:
    shown = joined((t("`{}`", clipped(name, 150)) for name in names[:most]), ", ")
    return t("{} and {} more", shown, f"{len(names) - most:,}") if len(names) > most else shown


def duration(seconds: int) -> str:
    if seconds >= 36 * 3600:
        return count(round(seconds / 86400), "day")
    if seconds >= 90 * 60:
        return count(round(seconds / 3600), "hour")
    return f"{round(seconds / 60)} min" if seconds >= 120 else f"{max(seconds, 0)} s"


def size(change: Size) -> str:
    return f"+{change.added:,} −{change.removed:,} in {count(change.files, 'file')}"


def allowance(budget: Budget) -> str:
    return f"{show_dollars(budget.cost)}, {budget.tokens:,} tokens or {duration(budget.time)}"


def cost(usage: Usage | Spent) -> str:
    """Tokens that have no known price are shown as tokens, never as free."""
    dollars = usage.micro_usd / 1e6
    priced = "" if not dollars else f"${dollars:.2f}" if dollars >= 0.005 else "under $0.01"
    unpriced = count(usage.unpriced_tokens, "token") if usage.unpriced_tokens else ""
    return " + ".join(filter(None, (priced, unpriced)))


def diff_preview(diff: str) -> Text:
    """git's header would fill a phone's screen, so each file keeps only its path and what became of it."""
    return pre(_DIFF_HEADER.sub(lambda found: f"{found['path']}\n{found['fate']}", diff), "diff")


def tail(output: str, most_lines: int = 15) -> Text:
    return pre("\n".join(output.rstrip()[-1500:].splitlines()[-most_lines:]))
