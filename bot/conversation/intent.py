"""Which command, if any, a message or a reaction is. No I/O."""

import re

from bot.commands.words import split_command

_REACTIONS = {"👍": "approve", "✅": "approve", "👎": "reject", "❌": "reject"}
_YES = re.compile(r"(lgtm|yes|approved|👍|✅)[\ufe0f\U0001f3fb-\U0001f3ff]*[\s.!]*", re.IGNORECASE)
_APPROVE = re.compile(r"approve(\s+anyway)?[\s.!]*", re.IGNORECASE)
_TURN_DOWN = re.compile(r"(reject|revise)(?:[.!]*$|[\s:,.]\s*)(.*)", re.IGNORECASE | re.DOTALL)


def of_reaction(key: str) -> str | None:
    return _REACTIONS.get(key)


def of_message(
    text: str, *, replies_to_request: bool, in_thread: bool, request_open: bool
) -> tuple[str, str] | None:
    """The command's name and what follows it.

    Without a prefix only a decision is one, and an approval must be the whole message: a question, a quote or
    a sentence that starts with the word approves nothing.
    """
    if command := split_command(text):
        return command
    text = text.strip()
    if replies_to_request and _YES.fullmatch(text):
        return "approve", ""
    if replies_to_request or in_thread:
        if found := _APPROVE.fullmatch(text):
            return "approve", found[1] or ""
        # While nothing is asked, "reject empty names" is advice for the coder.
        if (found := _TURN_DOWN.fullmatch(text)) and (replies_to_request or request_open or not found[2]):
            return found[1].lower(), found[2]
    return None
