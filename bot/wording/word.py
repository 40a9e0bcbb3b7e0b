"""The one function that words any message. Each module of this package registers its own."""

from functools import singledispatch

from agents.messages.post import Message
from bot.wording.text import Text


@singledispatch
def word(message: Message) -> Text:
    raise NotImplementedError(f"{type(message).__name__} has no wording")
