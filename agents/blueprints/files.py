"""A team's two files in the home: its blueprint, and its graph as a page."""

import os
from contextlib import suppress
from pathlib import Path

from config.blueprint import LARGEST_BLUEPRINT
from config.document import read_text
from config.home import Home
from config.private_file import write_private
from config.problem import Problem
from storage.revisions import Revision

YAML, JSON, PAGE = ".team.yaml", ".team.json", ".md"
# A page says more than the blueprint that it was made from.
LARGEST_FILE = 4 * LARGEST_BLUEPRINT


def suffix_for(name: str) -> str | None:
    """By the ending alone, since a browser saves a second download as `api.team (1).yaml`."""
    return {".yaml": YAML, ".yml": YAML, ".json": JSON, ".md": PAGE}.get(Path(name).suffix.lower())


def contents(home: Home, team: str, revision: Revision) -> dict[Path, str]:
    folder = home.blueprints
    return {folder / f"{team}{revision.suffix}": revision.text, folder / f"{team}{PAGE}": revision.page}


def holds(path: Path, text: str | None) -> bool:
    with suppress(Problem):
        return read_text(path, LARGEST_FILE) == text
    return False


def write(new: dict[Path, str], old: dict[Path, str]) -> None:
    """All or nothing. Whatever a person left in a file's place, and is in no revision, is kept as `.bak`."""
    due = {path: text for path, text in new.items() if not holds(path, text)}
    drafts = {path: path.with_name(f".{path.name}.new") for path in due}
    try:
        for path, text in due.items():
            write_private(drafts[path], text)
        for path in due:
            if path.exists() and not holds(path, old.get(path)):
                os.link(path, drafts[path].with_suffix(".old"), follow_symlinks=False)
                drafts[path].with_suffix(".old").replace(path.with_name(f"{path.name}.bak"))
    except OSError as error:
        for draft in drafts.values():
            with suppress(OSError):
                draft.unlink()
        where = next(iter(new)).parent
        raise Problem(
            f"Nothing was changed: can't write in {where} ({error.strerror}). Mend that first."
        ) from None
    for path, draft in drafts.items():
        draft.replace(path)
    remove({path: text for path, text in old.items() if path not in new})
    if due:
        _flush(next(iter(due)).parent)


def remove(ours: dict[Path, str]) -> None:
    for path, text in ours.items():
        if holds(path, text):
            path.unlink()


def _flush(folder: Path) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
