"""Which command, if any, a message or a reaction is. No I/O."""

import re
from collections.abc import Mapping

from bot.commands.words import split_command
from config.accounts import Account

_REACTIONS = {"👍": "approve", "✅": "approve", "👎": "reject", "❌": "reject"}
_YES = re.compile(r"(lgtm|yes|approved|👍|✅)[\ufe0f\U0001f3fb-\U0001f3ff]*[\s.!]*", re.IGNORECASE)
_APPROVE = re.compile(r"approve(\s+anyway)?[\s.!]*", re.IGNORECASE)
_TURN_DOWN = re.compile(r"(reject|revise)(?:[.!]*$|[\s:,.]\s*)(.*)", re.IGNORECASE | re.DOTALL)
_DECISION = re.compile(
    r"(approved?( anyway)?|reject|lgtm|👍|👎)[\ufe0f\U0001f3fb-\U0001f3ff]*[\s.!]*", re.IGNORECASE
)
_CONFIRM = re.compile(r"(y|ok|okay|confirm|approve|do it|go ahead|yes,? please)[\s.!]*", re.IGNORECASE)
_NO = re.compile(
    r"(no?|don['’]?t|reject|cancel|stop|👎|❌)[\ufe0f\U0001f3fb-\U0001f3ff]*[\s.!]*", re.IGNORECASE
)


def yes_or_no(text: str) -> bool | None:
    """Only a whole message is either."""
    text = text.strip()
    return (
        True if _YES.fullmatch(text) or _CONFIRM.fullmatch(text) else False if _NO.fullmatch(text) else None
    )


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


def sounds_like_a_decision(text: str) -> bool:
    return bool(_DECISION.fullmatch(text.strip()))


def role_asked(text: str, bots: Mapping[Account, str]) -> Account | None:
    """The role that a question is put to: by its name at the start, or by a mention anywhere."""
    if "?" not in text:
        return None
    for role in (account for account in bots if account not in (Account.ADMIN, Account.MANAGER)):
        if re.search(rf"^\s*{role}\s*[:,]|(?<!\S)@{role}\b(?![-:.]\w)", text, re.IGNORECASE):
            return role
    mentioned = [account for account, user in bots.items() if user in text and account is not Account.MANAGER]
    # One account may play every role.
    return None if not mentioned else mentioned[0] if len(mentioned) == 1 else Account.LEAD
