"""The few fields of GitHub's replies that we read. GitHub may add to any of them at any time."""

from datetime import datetime
from typing import Annotated

from pydantic import BeforeValidator, ConfigDict

from config.value import Value

LABEL = "patchroom"


class Shape(Value):
    model_config = ConfigDict(extra="ignore")


class User(Shape):
    login: str = "ghost"
    type: str = "User"


# GitHub sends null for a deleted account and for an empty text.
Someone = Annotated[User, BeforeValidator(lambda user: user or {})]
Text = Annotated[str, BeforeValidator(lambda text: text or "")]


class Label(Shape):
    name: Text = ""


class Named(Shape):
    full_name: str


class About(Named):
    default_branch: str
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class Listed(Shape):
    """An issue or a pull request, without its text."""

    number: int
    state: str = "open"
    labels: tuple[Label, ...] = ()
    updated_at: datetime
    pull_request: Shape | None = None

    @property
    def open(self) -> bool:
        return self.state == "open"

    @property
    def labelled(self) -> bool:
        return any(label.name.lower() == LABEL for label in self.labels)


class Issue(Listed):
    title: str
    body: Text = ""
    user: Someone
    html_url: str


class End(Shape):
    ref: str
    sha: str
    repo: Named | None = None


class Pull(Issue):
    node_id: str
    head: End
    base: End
    draft: bool = False
    merged_at: datetime | None = None
    merged_by: Someone = User()
    merge_commit_sha: str | None = None
    mergeable_state: str = "unknown"

    @property
    def from_fork(self) -> bool:
        return self.head.repo != self.base.repo


class IssueEvent(Shape):
    id: int
    event: str
    actor: Someone = User()
    label: Label = Label()
    created_at: datetime
