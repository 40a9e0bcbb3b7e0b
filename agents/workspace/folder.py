"""File access in a folder whose contents a sandbox controls."""

import os
import stat
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from config.problem import Problem

LARGEST_READ = 20 * 10**6

_FOLDER = os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW


class Folder:
    """Follows no link out, never enters `.git`, and opens nothing but regular files."""

    def __init__(self, root: Path, inside: str) -> None:
        self._root = root
        self._inside = inside

    def read(self, path: str, limit: int = LARGEST_READ) -> bytes:
        with self._parent(path) as (parent, name), open(_open(path, parent, name, os.O_RDONLY), "rb") as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise Problem(f"{path} is larger than {limit:,} bytes.")
            return file.read(limit)

    def write(self, path: str, data: bytes) -> Path:
        """Returns where the file really is in the folder."""
        with (
            self._parent(path, create=True) as (parent, name),
            open(_open(path, parent, name, os.O_WRONLY | os.O_CREAT | os.O_TRUNC), "wb") as file,
        ):
            file.write(data)
        return Path(os.path.relpath(os.path.realpath(self._named(path)), self._root))

    def delete(self, path: str) -> None:
        """Of a link, the link itself."""
        with self._parent(path, follow=False) as (parent, name):
            os.unlink(name, dir_fd=parent)

    def files(self, folder: str) -> list[str]:
        """The regular files directly in `folder`, as paths that `read` takes. None if it is absent."""
        with suppress(Problem), self._parent(f"{folder or '.'}/_", follow=False) as (parent, _):
            names = [entry.name for entry in os.scandir(parent) if entry.is_file(follow_symlinks=False)]
            return sorted(str(Path(folder, name)) for name in names)
        return []

    def _named(self, path: str) -> Path:
        return self._root / path.removeprefix(self._inside + "/")

    @contextmanager
    def _parent(self, path: str, *, create: bool = False, follow: bool = True) -> Iterator[tuple[int, str]]:
        """Resolves the path, then walks it without links, so that one swapped in meanwhile is refused."""
        descriptor = os.open(self._root, _FOLDER)
        try:
            named = self._named(path)
            real = (
                Path(os.path.realpath(named)) if follow else Path(os.path.realpath(named.parent), named.name)
            )
            if self._root not in real.parents or real.name == "..":
                raise Problem(f"{path} is not a file inside the tree.")
            parts = real.relative_to(self._root).parts
            if ".git" in map(str.lower, parts):
                raise Problem(f"{path} belongs to git.")
            for part in parts[:-1]:
                if create:
                    with suppress(FileExistsError):
                        os.mkdir(part, dir_fd=descriptor)
                descriptor, outer = os.open(part, _FOLDER, dir_fd=descriptor), descriptor
                os.close(outer)
            yield descriptor, parts[-1]
        except OSError as error:
            raise Problem(f"{path}: {error.strerror}.") from None
        except ValueError:
            raise Problem(f"{path!r} is not a valid path.") from None
        finally:
            os.close(descriptor)


def _open(path: str, parent: int, name: str, flags: int) -> int:
    descriptor = os.open(name, flags | os.O_NOFOLLOW | os.O_NONBLOCK, 0o644, dir_fd=parent)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise Problem(f"{path} is not a regular file.")
    return descriptor


def walk(
    root: Path, prune: set[str] | frozenset[str] = frozenset()
) -> Iterator[tuple[str, os.DirEntry[str]]]:
    """Everything below `root` by relative path, parents first. A folder whose path is in `prune` when the
    caller is done with it is not entered. What vanishes or cannot be listed is left out."""
    pending = [""]
    while pending:
        folder = pending.pop()
        try:
            entries = list(os.scandir(f"{root}/{folder}"))
        except OSError:
            continue
        for entry in entries:
            path = folder + entry.name
            is_folder = entry.is_dir(follow_symlinks=False)
            yield path, entry
            if is_folder and path not in prune:
                pending.append(path + "/")


def is_plain(path: Path) -> bool:
    """Whether no link lies on the way to `path`, which need not exist."""
    return os.path.realpath(path) == str(path)


@contextmanager
def reporting(doing: str) -> Iterator[None]:
    """A full disk, or a folder that a command made unreadable, is for a person to hear of."""
    try:
        yield
    except OSError as error:
        raise Problem(f"Could not {doing}: {error}.") from None


def is_program(file: Path) -> bool:
    """Whether a regular file is what a linker made."""
    with file.open("rb") as content:
        return content.read(4) == b"\x7fELF"


def erase(path: Path) -> None:
    """Unlike `shutil.rmtree`, copes with any depth and with folders that their owner may not write."""
    script = 'rm -rf -- "$1" || { chmod -R u+rwx -- "$1"; rm -rf -- "$1"; }'
    subprocess.run(["sh", "-c", script, "erase", path], stderr=subprocess.DEVNULL, check=False)
