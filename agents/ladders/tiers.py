"""Takes a card up the tiers, one at a time, for as long as each fails for want of capability.

A rate limit or a network fault is no such failure: the engine retries the step, on the same tier. A wrong key
blocks the card at once.
"""

from agents.engine.turn import Turn
from agents.ladders.climb import Candidate, Climb, entry_tier
from agents.ladders.search import note, search, why_stopped
from agents.proof.results import Score, Verdict
from agents.record import decisions
from config.coders import Tier


async def climb(turn: Turn) -> Candidate | None:
    """A candidate for the verifier. None when the top tier has failed."""
    coders = {tier: name for tier, name, _ in turn.settings.rungs()}
    tier = turn.facts.climb.tier
    tier = tier if tier and tier in coders else entry_tier(turn.facts.difficulty, list(coders))
    note(turn, tier=tier)
    gave_out = _take_back(turn)
    above = list(coders)[list(coders).index(tier) + 1 :]
    for higher in (*above, None):
        found = gave_out or await search(turn, coders[tier])
        if isinstance(found, str):
            found = _beyond_own_tests(turn, at_top=higher is None) or found
        if isinstance(found, Candidate):
            return found
        _leave(turn, tier, coders[tier], found, higher)
        if higher:
            tier, gave_out = higher, ""
            await turn.commit()
    return None


def _take_back(turn: Turn) -> str:
    """Reads why the work has come to the fixer. Returns why the tier has given out, if that shows already."""
    facts, base = turn.facts, turn.base.commit
    climb, proof = facts.climb, facts.proof
    handed = climb.with_verifier
    # A person may have added commits to the patch since, and then the failure is not the candidate's.
    as_handed = handed and facts.patch and facts.patch.commit == handed.commit
    if handed and as_handed and proof and proof.verdict is Verdict.FAILED and proof.base == climb.base:
        others = (candidate for candidate in climb.failed if candidate.tree != handed.tree)
        note(turn, with_verifier=None, failed=(*others, handed.but(score=Score.of(proof))))
        return why_stopped(handed.stopped)
    if handed or climb.base != base:
        # The first time, or a new demand (a revise, a review, a conflict): a new search, on the same tier.
        origin = facts.patch.commit if facts.patch else ""
        kept = {"tier": climb.tier, "attempts": climb.attempts, "unfinished": climb.unfinished}
        turn.learn(climb=Climb.model_validate(kept).but(origin=origin, asked=facts.failure, base=base))
    return ""


def _beyond_own_tests(turn: Turn, at_top: bool) -> Candidate | None:
    """The verifier's own tests were written blind. One that no candidate passes is more likely wrong."""
    failed = turn.facts.climb.ranked
    best = next((c for c in failed if c.score and c.score.only_acceptance_failed), None)
    if not (best and turn.facts.acceptance):
        return None
    if not at_top and {*best.fails} & {test for candidate in failed for test in candidate.passes}:
        return None
    turn.learn(acceptance={}, dropped_tests=best.fails)
    return best


def _leave(turn: Turn, tier: Tier, coder: str, reason: str, higher: Tier | None) -> None:
    climb, card = turn.facts.climb, turn.card
    turn.record("escalation", {"from": tier, "to": higher, "coder": coder, "reason": reason})
    note(turn, left_behind=(*climb.left_behind, f"{tier} ({coder}): {reason}"))
    if higher:
        note(turn, tier=higher, stage=0, failed=tuple(c.but(refined=False) for c in climb.failed))
        moved = f"Escalated {card.id} from {tier} to {higher}."
        turn.then(lambda tx: decisions.add(tx, card.team, turn.account, moved, f"{coder}: {reason}"))
