"""What the manager says when people talk to it."""

from agents.messages.post import Call, Message


class Spoke(Message):
    """The model's own words."""

    text: str


class Ran(Message):
    command: str
    refusal: str = ""


class Confirm(Call):
    kind = "approval"

    command: str
    summary: str
    seconds: int
    # A program asks, which the person isn't talking to here.
    from_outside: bool


class NotRun(Message):
    command: str
    why: str
