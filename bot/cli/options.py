"""The options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_data_path

from config.home import Home

HomeOption = Annotated[
    Path | None,
    typer.Option(
        "--home",
        envvar="PATCHROOM_HOME",
        metavar="DIR",
        help="The folder with the settings and the record. Default: your data folder.",
    ),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON, and nothing else.")]


def home_at(folder: Path | None) -> Home:
    return Home((folder or user_data_path("patchroom")).expanduser().resolve())
