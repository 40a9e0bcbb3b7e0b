"""A program of the host's, such as a coding agent, that runs in a tree and is spoken to from outside."""

import shutil
import socket
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from agents.workspace.ports import Ports
from agents.workspace.toolchains import Toolchains
from config.problem import Problem


@dataclass(frozen=True)
class Guest:
    stdio: socket.socket
    """Its standard input and output. Only its errors are the command's output."""
    visible: Sequence[Path]
    ports: Ports


@dataclass(frozen=True)
class Installed:
    command: Sequence[str]
    visible: Sequence[Path]


def find_installed(name: str, arguments: Sequence[str]) -> Installed:
    """What a sandbox must see of the host to run a command: the installation, and files that it names."""
    if not (found := shutil.which(Path(name).expanduser())):
        raise Problem(f"{name} is not installed. Install it on Patchroom's PATH, or write its whole path.")
    listed = Path(found).absolute()
    # A virtual environment's interpreter is a link, and knows its environment only by the link's place.
    program = listed if _environment(listed) else listed.resolve()
    named = [path for path in map(Path, arguments) if path.is_absolute() and path.is_file()]
    visible = [part for path in named for part in _packages(path) or [path]]
    toolchains = Toolchains()
    if environment := _environment(program):
        visible.append(environment)
        toolchains.add((environment / "bin/python").resolve())
    else:
        visible += _packages(program) or [program]
    return Installed([str(program), *arguments], visible + toolchains.visible)


def _environment(program: Path) -> Path | None:
    return program.parent.parent if (program.parent.parent / "pyvenv.cfg").is_file() else None


def _packages(file: Path) -> list[Path]:
    """npm keeps a package's dependencies beside it."""
    return [folder for folder in file.parents if folder.name == "node_modules"][-1:]
