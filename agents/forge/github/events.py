"""News from GitHub, the same by webhook as by polling.

Deliveries come late, twice and out of order. So an event only says where to look, and whoever acts on it
reads the present state first.
"""

from typing import Annotated, Literal

from pydantic import Field

from agents.forge.github.shapes import Listed
from config.value import Value


class Touched(Value):
    """An issue or a pull request changed."""

    type: Literal["touched"] = "touched"
    number: int
    is_pull: bool
    open: bool
    labelled: bool


class ChecksMoved(Value):
    """A check ended, or a branch moved."""

    type: Literal["checks"] = "checks"
    branches: tuple[str, ...]


Event = Annotated[Touched | ChecksMoved, Field(discriminator="type")]


def touched(item: Listed, is_pull: bool = False) -> Touched:
    return Touched(
        number=item.number,
        is_pull=is_pull or item.pull_request is not None,
        open=item.open,
        labelled=item.labelled,
    )
