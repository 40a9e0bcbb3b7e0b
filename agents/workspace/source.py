"""Where a repository comes from, and why it could not be fetched."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from agents.workspace.git import GitError, without_passwords
from config.problem import Problem, Transient
from config.redaction import start_of

_REFUSED = re.compile(
    r"Authentication failed|could not read (Username|Password)|Permission denied|error: 40[13]|Access denied",
    re.IGNORECASE,
)
_ABSENT = re.compile(r"not found|not appear to be a git repo|not a git repo|not valid: is this|404")
_UNREACHABLE = re.compile(
    r"resolve (host|proxy)|connect|timed out|unreachable|early EOF|hung up|RPC failed|error: (5\d\d|429)"
    r"|reply from server|Recv failure",
    re.IGNORECASE,
)


def local_path(source: str) -> Path | None:
    """The folder that `source` names, or None for a remote URL (`host:path` too, as git reads it)."""
    if source.startswith("file://"):
        return Path(source.removeprefix("file://"))
    return None if re.match(r"[^/]+:", source) else Path(source).expanduser().absolute()


def host_of(source: str) -> str | None:
    if local_path(source):
        return None
    return urlsplit(source if "://" in source else "//" + source.partition(":")[0]).hostname


def relative_to_source(source: str, url: str) -> str:
    """A submodule's URL, which may be relative to that of its parent."""
    if not url.startswith(("./", "../")):
        return url
    base = source.rstrip("/")
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = re.sub(r"/[^/]*$|(?<=:)[^/:]*$", "", base, count=1)
    return base + url if base.endswith(":") else f"{base}/{url}"


def fetch_problem(source: str, error: GitError) -> Problem:
    shown = without_passwords(source)
    said = error.stderr.partition("\n")[0].removeprefix("fatal: ").rstrip(".")
    if "Host key verification failed" in error.stderr:
        return Problem(f"The SSH host of {shown} is not known here. Run `git ls-remote {shown}` once.")
    if _REFUSED.search(error.stderr):
        return Problem(
            f"Access to {shown} was refused. Check the address, and give this machine a token or an "
            "SSH key that can read it."
        )
    if _ABSENT.search(error.stderr):
        if local_path(source):
            return Problem(f"{shown} is not a git repository. Name a repository's top folder.")
        return Problem(f"There is no repository at {shown}. Check the address, and that it may be read.")
    if _UNREACHABLE.search(error.stderr):
        return Transient(f"Could not reach {shown}: {said}.")
    return Problem(f"Could not fetch {shown}: {start_of(error.stderr, 600)}")
