"""`patchroom locate`: ranks a folder's files for a report."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from agents.search.hits import Hit
from bot.cli.options import JsonOption
from config.problem import Problem


def locate(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="Any folder, git or not.")],
    text: Annotated[
        str, typer.Argument(metavar="TEXT", help="The report, an error or a name. - reads standard input.")
    ],
    top: Annotated[int, typer.Option("--top", min=1, metavar="N", help="How many files to list.")] = 10,
    as_json: JsonOption = False,
) -> None:
    """Rank the files that are likeliest to hold the fault in a report."""
    from agents.search.locate import locate_folder

    if not folder.is_dir():
        raise Problem(f"{folder} is not a folder. Name the project's folder first: patchroom locate DIR TEXT")
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if not text.strip():
        raise Problem("The report is empty. Describe the fault, or paste the error.")
    cache = user_cache_path("patchroom")
    try:
        hits = locate_folder(folder, text, cache=cache, top=top)
    except OSError as error:
        raise Problem(
            f"Could not keep the index in {cache}: {error.strerror}. Set XDG_CACHE_HOME to another folder."
        ) from None
    if as_json:
        print(json.dumps([hit.model_dump() for hit in hits], indent=2))
    else:
        print("\n".join(map(_describe, hits)) or "No file has any of the report's words.")
    if not hits:
        raise typer.Exit(1)


def _describe(hit: Hit) -> str:
    lines = [f"{hit.path}:{hit.line}  {', '.join(hit.symbols)}".rstrip(), *(f"    {why}" for why in hit.why)]
    # A file's name or a commit's subject must not steer the terminal.
    return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)
