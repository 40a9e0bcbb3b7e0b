"""Where a team's repository lives, from what a person typed."""

import re
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Literal
from urllib.parse import unquote, urlsplit

from config.problem import Problem
from config.settings import Settings
from config.value import Value

LONGEST = 2000
# No account name is this long, and every access token is.
_TOKEN_LENGTH = 26

_OWNER_AND_NAME = re.compile(r"[A-Za-z0-9][\w-]*/(?!\.\.?$)[\w.-]+", re.ASCII)
_SCP = re.compile(r"(?:(?P<user>[^/@]+)@)?(?P<host>\w[\w.-]*):(?P<path>[^:].*)")
_SCHEMES = ("https", "http", "ssh", "git")
_REMEDY = "Give a folder, a git URL, or OWNER/NAME on GitHub."


class Source(Value):
    kind: Literal["path", "url", "github"]
    location: str
    """An absolute path, a git URL, or OWNER/NAME."""


def parse_source(text: str, settings: Settings) -> Source:
    text = text.strip()
    if not 0 < len(text) <= LONGEST or text.startswith("-") or not text.isprintable():
        raise Problem(f"That is not a repository. {_REMEDY}")
    try:
        source, names = _recognise(text, settings)
    except (ValueError, OSError, RuntimeError):
        raise Problem(f"That is not a usable path or URL. {_REMEDY}") from None
    if settings.repos and not any(_allows(pattern, name) for pattern in settings.repos for name in names):
        raise Problem(
            f"{source.location} is not among the allowed repositories ({', '.join(settings.repos)}). "
            "Add it to `repos` in patchroom.yaml and restart."
        )
    return source


def _recognise(text: str, settings: Settings) -> tuple[Source, list[str]]:
    """The source, and the names under which `repos` may list it."""
    if text.lower().startswith("file://"):
        return _folder(unquote(urlsplit(text).path))
    if text.startswith(("/", "~", ".")) or Path(text).exists():
        return _folder(text)
    if re.match(r"[\w+.-]+::", text):
        raise Problem(f"Remote helpers such as ext:: can run commands, so they are refused. {_REMEDY}")
    if text.lower().startswith(f"{settings.github.host}/"):
        text = f"https://{text}"
    if "://" in text:
        return _remote(text, text, settings)
    if scp := _SCP.fullmatch(text):
        user = f"{scp['user']}@" if scp["user"] else ""
        return _remote(text, f"ssh://{user}{scp['host']}/{scp['path']}", settings)
    if _OWNER_AND_NAME.fullmatch(name := text.removesuffix("/").removesuffix(".git")):
        return Source(kind="github", location=name), [name]
    return _folder(text)


def _folder(text: str) -> tuple[Source, list[str]]:
    path = str(Path(text).expanduser().resolve())
    return Source(kind="path", location=path), [path]


def _remote(text: str, as_url: str, settings: Settings) -> tuple[Source, list[str]]:
    url = urlsplit(as_url)
    if url.password or (url.scheme != "ssh" and len(url.username or "") >= _TOKEN_LENGTH):
        raise Problem(
            "That URL holds a password or a token, which would end up in logs and rooms. Leave it out, and "
            "use `github.token`, an SSH key or a git credential helper. If you sent it to a room, revoke it."
        )
    parts = [part for part in unquote(url.path).split("/") if part]
    if url.scheme not in _SCHEMES or not url.hostname or url.netloc.startswith("-") or ".." in parts:
        raise Problem(f"That is not a git URL ({', '.join(_SCHEMES)}). {_REMEDY}")
    name = "/".join(parts[:2]).removesuffix(".git")
    if url.hostname.removeprefix("www.") != settings.github.host or not _OWNER_AND_NAME.fullmatch(name):
        return Source(kind="url", location=text), [text]
    if settings.github.signs_in:
        return Source(kind="github", location=name), [name, text]
    return Source(kind="url", location=text), [name, text]


def _allows(pattern: str, name: str) -> bool:
    """Part by part, so that a `*` in a host can't reach into a path. A pattern covers what is below it."""
    if pattern.startswith(("/", "~")):
        pattern = str(Path(pattern).expanduser().resolve())
    elif name.startswith("/"):
        return pattern == "*"
    else:
        pattern, name = pattern.lower(), name.lower()
    wanted, parts = pattern.rstrip("/").split("/"), name.split("/")
    return len(parts) >= len(wanted) and all(map(fnmatchcase, parts, wanted))
