"""`patchroom demo`."""

from typing import Annotated

import typer

from bot.cli.options import HomeOption, home_at
from bot.cli.up import until_stopped


def demo(
    yes: Annotated[bool, typer.Option("--yes", help="Approve the fix, and exit.")] = False,
    home: HomeOption = None,
) -> None:
    """Watch a team mend a sample project, on a throwaway homeserver. Only your model settings are used."""
    from bot.demo.tour import take_tour

    until_stopped(take_tour(home_at(home), yes))
