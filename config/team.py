"""A team's settings: what a template presets and `!set` changes."""

from typing import Any, Literal

from pydantic import Field

from config.build import Build
from config.units import Seconds


class TeamSettings(Build):
    base: str = Field("", description="The branch that fixes are merged into. Empty: the default branch.")
    approvals: int = Field(1, ge=1, le=20, description="How many people must approve a request.")
    self_approval: bool = Field(True, description="Whether the approval of the person who asked counts.")
    approve_with: Literal["reaction", "reply"] = Field(
        "reaction", description="`reply` accepts only an encrypted message, which a homeserver can't forge."
    )
    expiry: Seconds = Field(3 * 86400, description="How long a request for approval stays open.")

    @property
    def build(self) -> Build:
        return Build.model_construct(**{name: getattr(self, name) for name in Build.model_fields})

    def shown(self) -> dict[str, Any]:
        """For the evidence, which leaves the team. The values in `env` may be passwords."""
        return self.model_dump(mode="json") | {"env": sorted(self.env)}
