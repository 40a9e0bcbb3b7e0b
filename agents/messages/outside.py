"""What is said about an outside agent's step."""

from agents.messages.post import Message, Priority


class OutsideTurn(Message):
    kind = "handoff"
    priority = Priority.NEWS

    card: str
    member: str
    seconds: int
