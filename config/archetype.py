"""A named preset for `!spinup`. It says nothing of how long the team lives."""

from pydantic import Field

from config.value import Value


class Archetype(Value):
    repo: str = Field(min_length=1, description="A folder, a git URL, or OWNER/NAME on GitHub.")
    gate: str = Field("", description="The command that must pass. Empty: the template's, or detected.")
    template: str = Field("", description="A shipped name or a path. Empty: `team_template`.")
