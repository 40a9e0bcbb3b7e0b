"""A team's settings: what a template presets and `!set` changes."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from config.build import Build
from config.units import Seconds

GITHUB_KEYS = frozenset({"issues", "ci", "reviews", "delivery", "draft", "author", "sign_off"})


def _author(text: str) -> str:
    if text and not re.fullmatch(r"[^<>\n]*\w[^<>\n]* <[^<>\s@]+@[^<>\s@]+>", text):
        raise ValueError("write a name and an address, such as Ada Lovelace <ada@example.org>")
    return text


class TeamSettings(Build):
    base: str = Field("", description="The branch that fixes are merged into. Empty: the default branch.")
    approvals: int = Field(1, ge=1, le=20, description="How many people must approve a request.")
    self_approval: bool = Field(True, description="Whether the approval of the person who asked counts.")
    approve_with: Literal["reaction", "reply"] = Field(
        "reaction", description="`reply` accepts only a message encrypted by one of the person's devices."
    )
    expiry: Seconds = Field(3 * 86400, description="How long a request for approval stays open.")

    issues: Literal["off", "digest", "each"] = Field(
        "digest", description="How new GitHub issues are offered. `off` ignores the label too."
    )
    ci: Literal["off", "ask", "auto"] = Field(
        "auto", description="What failed CI on GitHub's base branch starts."
    )
    reviews: Literal["off", "requested", "all"] = Field(
        "requested", description="Which pull requests are reviewed. `requested`: by the label, or `!review`."
    )
    delivery: Literal["merge", "pr-only"] = Field(
        "merge", description="`pr-only` leaves the merging of pull requests to people."
    )
    draft: bool = Field(False, description="Whether pull requests open as drafts.")
    author: Annotated[str, AfterValidator(_author)] = Field(
        "", description="`Name <address>`, for the commits of pull requests. Empty: Patchroom."
    )
    sign_off: bool = Field(False, description="Whether those commits end with the author's `Signed-off-by`.")

    @property
    def build(self) -> Build:
        return Build.model_construct(**{name: getattr(self, name) for name in Build.model_fields})

    def shown(self) -> dict[str, Any]:
        """For the evidence, which leaves the team. The values in `env` may be passwords."""
        return self.model_dump(mode="json") | {"env": sorted(self.env)}
