"""A delivery's bytes in, an event out. No I/O."""

import hmac
from typing import NamedTuple
from urllib.parse import parse_qs

from pydantic import ValidationError

from agents.forge.github.events import ChecksMoved, Event, touched
from agents.forge.github.shapes import Listed, Named, Shape
from config.problem import Problem

LARGEST_DELIVERY = 25 * 2**20

_ITEM = {"opened", "reopened", "closed", "labeled", "deleted", "transferred"}
# For each event that we read, the actions that can change what a team does.
ACTIONS = {
    "issues": _ITEM,
    "pull_request": _ITEM | {"synchronize", "ready_for_review", "edited", "enqueued", "dequeued"},
    "pull_request_review": {"submitted", "dismissed"},
    "workflow_run": {"completed"},
    "check_run": {"completed"},
    "status": {""},
    "push": {""},
}


class Delivery(NamedTuple):
    repository: str
    event: Event


class _OnBranch(Shape):
    head_branch: str | None = None


class _CheckRun(Shape):
    check_suite: _OnBranch = _OnBranch()


class _Branch(Shape):
    name: str


class _Payload(Shape):
    action: str = ""
    repository: Named
    issue: Listed | None = None
    pull_request: Listed | None = None
    workflow_run: _OnBranch = _OnBranch()
    check_run: _CheckRun = _CheckRun()
    branches: tuple[_Branch, ...] = ()
    ref: str = ""


def is_signed(secret: str, body: bytes, signature: str) -> bool:
    """`signature` is the X-Hub-Signature-256 header."""
    expected = "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()
    return bool(secret) and hmac.compare_digest(expected.encode(), signature.encode(errors="replace"))


def parse_delivery(name: str, body: bytes) -> Delivery | None:
    """None for what no team acts on."""
    if name not in ACTIONS:
        return None
    # A form is what GitHub sends unless the webhook's content type was changed.
    text = parse_qs(body.decode(errors="replace"))["payload"][0] if body.startswith(b"payload=%") else body
    try:
        payload = _Payload.model_validate_json(text)
    except ValidationError:
        raise Problem(f"This is not the payload of a {name} event.") from None
    if payload.action not in ACTIONS[name]:
        return None
    if item := payload.issue or payload.pull_request:
        return Delivery(payload.repository.full_name, touched(item, is_pull=payload.issue is None))
    branches = [
        payload.workflow_run.head_branch,
        payload.check_run.check_suite.head_branch,
        *(branch.name for branch in payload.branches),
        payload.ref.startswith("refs/heads/") and payload.ref.removeprefix("refs/heads/"),
    ]
    named = tuple(branch for branch in branches if branch)
    return Delivery(payload.repository.full_name, ChecksMoved(branches=named)) if named else None
