"""Where a run stands on both ladders, and the rules for going on. No I/O."""

from collections.abc import Sequence
from enum import StrEnum

from agents.proof.results import Score
from config.coders import Tier
from config.value import Value

_ENTRY = {"medium": Tier.REASONING, "large": Tier.REASONING, "architectural": Tier.OPUS}
_BEAM = 2


class Rung(StrEnum):
    GREEDY = "greedy"
    BEST_OF = "best_of"
    TREE = "tree"
    FUSION = "fusion"


class Candidate(Value):
    commit: str
    tree: str
    summary: str
    stopped: str = ""
    number: int
    rung: Rung
    score: Score | None = None
    refined: bool = False

    @property
    def fails(self) -> tuple[str, ...]:
        return self.score.fails if self.score else ()

    @property
    def passes(self) -> tuple[str, ...]:
        return self.score.passes if self.score else ()


class Climb(Value):
    tier: Tier | None = None
    # The place in `rungs` of the next one to fire.
    stage: int = 0
    attempts: int = 0
    # What new candidates start from, if not the base, and what was asked for: after a revise, say.
    origin: str = ""
    asked: str = ""
    # The base that the candidates were tested on.
    base: str = ""
    failed: tuple[Candidate, ...] = ()
    with_verifier: Candidate | None = None
    # Work that the budget cut short.
    unfinished: str = ""
    left_behind: tuple[str, ...] = ()

    @property
    def ranked(self) -> list[Candidate]:
        """The best first. Only tests decide, and of equals the earlier."""
        return sorted(self.failed, key=lambda candidate: (len(candidate.fails), -len(candidate.passes)))

    def to_refine(self) -> list[Candidate]:
        return [candidate for candidate in self.ranked if not candidate.refined][:_BEAM]

    def to_fuse(self) -> list[Candidate]:
        """The best, and each that passes something that the best fails. Empty if none does."""
        best, *others = self.ranked
        helpers = [other for other in others if {*best.fails} & {*other.passes}]
        return [best, *helpers] if helpers else []


def rungs(candidates: int, depth: int) -> list[Rung]:
    return [Rung.GREEDY, *[Rung.BEST_OF] * (candidates > 1), *[Rung.TREE] * depth, Rung.FUSION]


def entry_tier(difficulty: str, tiers: Sequence[Tier]) -> Tier:
    """The nearest that is set. Of two as near, the lower, since a card can climb but never descend."""
    order = list(Tier)
    wanted = order.index(_ENTRY.get(difficulty, Tier.SMART))
    return min(tiers, key=lambda tier: (abs(order.index(tier) - wanted), order.index(tier)))
