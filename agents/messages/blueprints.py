"""What is said about a team's blueprint, and about the reviews that it asks for."""

import base64

from agents.messages.approvals import ApprovalRequest, PatchRequest
from agents.messages.post import File, Message
from config.graph import Graph
from config.value import Value


class PlanReview(ApprovalRequest):
    """Before a member, while there is no patch yet."""

    card: str
    title: str
    member: str
    spec: str
    # Set where the person stands in for a member that has no model.
    instructions: str


class ChangeReview(PatchRequest):
    member: str
    instructions: str


class Shown(Message):
    team: str
    revision: int
    customized: bool
    graph: Graph
    files: tuple[str, str]


class Picture(File):
    """Its text is the PNG in base64."""

    @property
    def data(self) -> bytes:
        return base64.b64decode(self.text)


class Saved(Message):
    team: str
    revision: int
    cause: str
    # Empty if the save would have changed nothing.
    changes: tuple[str, ...]
    customized: bool
    live_runs: int
    trying_gate: bool = False


class Entry(Value):
    number: int
    at: int
    author: str
    cause: str
    changes: tuple[str, ...]
    customized: bool


class History(Message):
    team: str
    entries: tuple[Entry, ...]


class AwaitsUpload(Message):
    team: str
    seconds: int


class UploadNoticed(Message):
    name: str
    # Empty in the team's own room.
    team: str
