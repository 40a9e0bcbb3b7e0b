import pytest

from agents.ladders.climb import Candidate, Climb, Rung, entry_tier
from agents.proof.results import Score
from config.coders import Tier

SMART, REASONING, OPUS = Tier


@pytest.mark.parametrize(
    ("difficulty", "tiers", "entry"),
    [
        ("", list(Tier), SMART),
        ("small", list(Tier), SMART),
        ("medium", list(Tier), REASONING),
        ("large", list(Tier), REASONING),
        ("architectural", list(Tier), OPUS),
        ("architectural", [SMART, REASONING], REASONING),
        ("small", [OPUS], OPUS),
        ("large", [SMART, OPUS], SMART),
    ],
)
def test_a_card_enters_at_its_tier_or_the_nearest_that_is_set(difficulty, tiers, entry):
    assert entry_tier(difficulty, tiers) is entry


def climb_with(*results):
    scores = (Score(verdict="failed", passes=tuple(passes), fails=tuple(fails)) for passes, fails in results)
    made = {"commit": "c", "tree": "t", "summary": "", "rung": Rung.BEST_OF}
    return Climb(failed=tuple(Candidate(number=n, score=score, **made) for n, score in enumerate(scores, 1)))


def test_the_candidates_that_fail_fewest_tests_are_refined():
    climb = climb_with(("", "abc"), ("a", "bc"), ("ab", "c"))
    assert [candidate.number for candidate in climb.to_refine()] == [3, 2]


def test_only_candidates_that_make_up_for_the_best_are_fused():
    assert [c.number for c in climb_with(("a", "bc"), ("ab", "c"), ("c", "ab")).to_fuse()] == [2, 3]
    assert climb_with(("ab", "c"), ("a", "bc")).to_fuse() == []
