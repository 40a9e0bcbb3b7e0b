"""A backup's format: a gzipped tar of plain files and folders, whose first member describes it."""

import gzip
import io
import os
import shutil
import stat
import tarfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from pydantic import BaseModel, ValidationError

from config.problem import Problem
from storage.database import schema_version

FORMAT = 1

_LABEL = "patchroom-backup.json"
_LARGEST_LABEL = 10_000
# Where gzip's header holds the original file's name.
_NAME_AT, _NAME = 10, b"patchroom-backup.tar"


class Label(BaseModel):
    """Not a `Value`: a newer Patchroom may add keys, and must still be told from damage."""

    format: int = FORMAT
    schema_version: int
    taken_at: int


def is_backup(file: Path) -> bool:
    with file.open("rb") as content:
        return content.read(_NAME_AT + len(_NAME))[_NAME_AT:] == _NAME


class Writer:
    def __init__(self, tar: tarfile.TarFile) -> None:
        self._tar = tar

    def folder(self, name: Path) -> None:
        member = tarfile.TarInfo(str(name))
        member.type, member.mode = tarfile.DIRTYPE, 0o700
        self._tar.addfile(member)

    def file(self, name: Path, content: BinaryIO) -> None:
        about = os.fstat(content.fileno())
        member = tarfile.TarInfo(str(name))
        member.size, member.mtime = about.st_size, int(about.st_mtime)
        member.mode = 0o600 | about.st_mode & stat.S_IXUSR
        self._tar.addfile(member, content)


@contextmanager
def writing(target: BinaryIO, label: Label) -> Iterator[Writer]:
    # Packs and encrypted media don't shrink, so more effort would only keep the clones locked for longer.
    packed = gzip.GzipFile(_NAME.decode(), "wb", compresslevel=1, fileobj=target)
    with packed, tarfile.open(fileobj=packed, mode="w") as tar:
        text = label.model_dump_json().encode()
        member = tarfile.TarInfo(_LABEL)
        member.size, member.mode = len(text), 0o600
        tar.addfile(member, io.BytesIO(text))
        yield Writer(tar)
        # A stream that a failure cut short has a sound gzip ending too, so only this says that it is whole.
        tar.addfile(tarfile.TarInfo(f"{_LABEL}.end"))


def unpack(source: BinaryIO, name: str, folder: Path) -> Label:
    damaged = f"{name} is damaged or cut short, so nothing was restored. Use another backup."
    label = None
    try:
        with gzip.GzipFile(fileobj=source) as packed, tarfile.open(fileobj=packed, mode="r|") as tar:
            label = _label(tar, name)
            while (member := tar.next()) and member.name != f"{_LABEL}.end":
                _extract(tar, member, folder)
            # gzip checks its sum only at the end.
            while packed.read(2**20):
                pass
    except (tarfile.TarError, gzip.BadGzipFile, EOFError, zlib.error, ValueError):
        raise (Problem(damaged) if label else _not_a_backup(name)) from None
    if member is None:
        raise Problem(damaged)
    return label


def _not_a_backup(name: str) -> Problem:
    return Problem(f"{name} is damaged, or is not a file that `patchroom backup` made. Nothing was restored.")


def _label(tar: tarfile.TarFile, name: str) -> Label:
    first = tar.next()
    content = tar.extractfile(first) if first and first.name == _LABEL and first.isfile() else None
    try:
        label = Label.model_validate_json(content.read(_LARGEST_LABEL) if content else b"")
    except ValidationError:
        raise _not_a_backup(name) from None
    if label.format > FORMAT or label.schema_version > schema_version():
        raise Problem(f"{name} was made by a newer Patchroom. Upgrade Patchroom to restore it.")
    return label


def _extract(tar: tarfile.TarFile, member: tarfile.TarInfo, folder: Path) -> None:
    path = PurePosixPath(member.name)
    if path.is_absolute() or ".." in path.parts or not (member.isfile() or member.isdir()):
        raise tarfile.TarError(member.name)
    target = folder / path
    if member.isdir():
        target.mkdir(mode=0o700, parents=True, exist_ok=True)
        return
    target.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    target.touch(mode=0o600 | member.mode & stat.S_IXUSR)
    content = tar.extractfile(member)
    assert content, "it is a file"
    with target.open("wb") as copy:
        shutil.copyfileobj(content, copy)
