"""What is said in a room about GitHub."""

from agents.messages.approvals import ApprovalRequest, PatchRequest
from agents.messages.post import Call, Message, Priority
from agents.messages.runs import Handoff
from agents.proof.results import Verdict
from config.value import Value


class Link(Value):
    number: int
    url: str
    title: str = ""


class IssuesOffered(Message):
    priority = Priority.NEWS

    issues: tuple[Link, ...]
    # The reaction that starts each of the first few.
    keys: tuple[str, ...]
    total: int


class RepairOffered(Message):
    priority = Priority.NEWS

    branch: str
    commit: str
    checks: tuple[str, ...]
    url: str


class PushRequest(PatchRequest):
    workflows: tuple[str, ...]
    rolls_back: str


class ForkRequest(PatchRequest):
    pull: Link
    author: str


class DiscardRequest(ApprovalRequest):
    card: str
    branch: str
    commit: str


class LeftToPeople(Call):
    kind = "question"

    card: str
    verdict: Verdict
    pull: Link


class Reviewed(Handoff):
    verdict: Verdict
    reason: str
    commit: str
    comment: Link
