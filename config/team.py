"""A team's settings: what a template presets and `!set` changes."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from config.build import Build
from config.jobs import QueueName
from config.units import Count, Dollars, Seconds
from config.value import Value

GITHUB_KEYS = frozenset({"issues", "ci", "reviews", "delivery", "draft", "author", "sign_off"})
BUDGET_KEYS = frozenset(f"{scope}_{what}" for scope in ("card", "day") for what in ("cost", "tokens", "time"))


def _author(text: str) -> str:
    if text and not re.fullmatch(r"[^<>\n]*\w[^<>\n]* <[^<>\s@]+@[^<>\s@]+>", text):
        raise ValueError("write a name and an address, such as Ada Lovelace <ada@example.org>")
    return text


class Budget(Value):
    cost: float
    tokens: int
    time: int


class TeamSettings(Build):
    base: str = Field("", description="The branch that fixes are merged into. Empty: the default branch.")
    approvals: int = Field(1, ge=1, le=20, description="How many people must approve a request.")
    self_approval: bool = Field(
        True, description="Whether the approval of whoever asked, or whose agent wrote the change, counts."
    )
    approve_with: Literal["reaction", "reply"] = Field(
        "reaction", description="`reply` accepts only a message encrypted by one of the person's devices."
    )
    expiry: Seconds = Field(3 * 86400, description="How long a request for approval stays open.")
    outside_wait: Seconds = Field(
        3600, description="How long an outside agent has to open its step, and then to close it."
    )
    queue: QueueName = Field("", description="The Temporal queue for the team's jobs. Empty: `jobs.queue`.")
    work_limit: int = Field(
        5, ge=1, le=100, description="How many cards the team works on at once. The others wait in `ready`."
    )
    approval_limit: int = Field(
        10,
        ge=1,
        le=400,
        description="How many cards may wait for people. A card starts only if there would be room for it.",
    )

    candidates: int = Field(3, ge=1, le=8, description="How many patches are tried at once after one fails.")
    depth: int = Field(2, ge=0, le=5, description="How many rounds refine the best failing patches.")
    card_cost: Dollars = Field(10.0, description="The US dollars that one card may spend, over all its runs.")
    card_tokens: Count = Field(10_000_000, description="The tokens, in and out, that one card may spend.")
    card_time: Seconds = Field(3 * 3600, description="How long models and coders may work on one card.")
    day_cost: Dollars = Field(30.0, description="The US dollars that the team may spend in a day (UTC).")
    day_tokens: Count = Field(30_000_000, description="The tokens that the team may spend in a day.")
    day_time: Seconds = Field(12 * 3600, description="How long models and coders may work in a day.")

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

    def budget(self, scope: Literal["card", "day"]) -> Budget:
        return Budget(**{name: getattr(self, f"{scope}_{name}") for name in Budget.model_fields})

    def shown(self) -> dict[str, Any]:
        """For the evidence, which leaves the team. The values in `env` may be passwords."""
        return self.model_dump(mode="json") | {"env": sorted(self.env)}
