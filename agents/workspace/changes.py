"""What a commit is and what it changed, as plain records."""

from typing import Literal

from config.value import Value


class FileChange(Value):
    path: str
    added: int
    removed: int
    status: Literal["added", "modified", "deleted"]
    binary: bool = False


class Commit(Value):
    sha: str
    author: str
    subject: str


class Identity(Value):
    name: str
    email: str
