"""The one way that the host runs git."""

import asyncio
import os
import re
import signal
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from agents.workspace.courtesy import own_group
from config.problem import Problem, Transient
from config.redaction import end_of

# Inherited from a hook or an alias, these would point git at some other repository.
_LOCATIONS = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|PREFIX|(ALTERNATE_)?OBJECT_DIRECTOR\w+|DIFF_OPTS)"
)
_UNATTENDED = {
    "LC_ALL": "C",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_EDITOR": "true",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
_OPTIONS = ("core.hooksPath=/dev/null", "core.fsmonitor=false", "gc.autoDetach=false", "core.quotePath=false")

OWN_SETTINGS = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": os.devnull,
}
"""As `env`, leaves out the person's and the system's settings, attributes and ignore rules."""


class GitError(Problem):
    def __init__(self, message: str, stderr: str = "", code: int = 1) -> None:
        super().__init__(message)
        self.stderr = stderr
        self.code = code


@dataclass(frozen=True)
class GitResult:
    code: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        """Standard output without its last line break."""
        return self.stdout.decode(errors="replace").removesuffix("\n")


def as_variables(settings: Mapping[str, str]) -> dict[str, str]:
    """git's settings, for `env`."""
    env = {"GIT_CONFIG_COUNT": str(len(settings))}
    for number, (key, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def without_passwords(text: str) -> str:
    return re.sub(r"://[^/\s]*@", "://", text)


async def git(
    directory: Path,
    *args: str | Path,
    env: Mapping[str, str] | None = None,
    stdin: bytes | str | IO[bytes] | None = None,
    stdout: IO[bytes] | None = None,
    ok: Container[int] = (0,),
    timeout: float = 1800,
) -> GitResult:
    """The person's own git settings apply (credential helpers, proxies), but no hook does."""
    inherited = {name: value for name, value in os.environ.items() if not _LOCATIONS.fullmatch(name)}
    fed = stdin.encode() if isinstance(stdin, str) else stdin
    try:
        process = await asyncio.create_subprocess_exec(
            "git",
            *(word for option in _OPTIONS for word in ("-c", option)),
            "-C",
            directory,
            *args,
            env={**inherited, **_UNATTENDED, **(env or {})},
            stdin=asyncio.subprocess.PIPE if isinstance(fed, bytes) else fed or asyncio.subprocess.DEVNULL,
            stdout=stdout or asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.PIPE,
            **own_group(),
        )
    except FileNotFoundError:
        raise GitError("git is not installed. Install it with: sudo apt install git") from None
    try:
        async with asyncio.timeout(timeout):
            output, stderr = await process.communicate(fed if isinstance(fed, bytes) else None)
    except TimeoutError:
        raise Transient(f"git {args[0]} did not finish in {timeout:.0f} s.") from None
    finally:
        if process.returncode is None:
            # Asked to end, git removes its lock files; killed, it would leave them.
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
            await process.wait()
    code = await process.wait()
    said = without_passwords(stderr.decode(errors="replace").strip())
    if code not in ok:
        raise GitError(f"git {args[0]} failed: {end_of(said, 1000)}", said, code)
    return GitResult(code, output or b"", said)
