import pytest

from agents.coders.attempt import attempt as attempt_by
from agents.coders.tasks import Assignment, Partial
from config.coders import Coder, CoderSettings
from config.problem import Problem
from tests.support.model import edit, finish, write

FIX = edit("calc.py", "a - b", "a + b")


async def test_each_coder_works_with_its_own_model(model, team, channel):
    async def by(name, **top):
        settings = CoderSettings(**top, coders={"big": Coder(model="openai:big"), "bare": Coder()})
        assignment = Assignment(request=team.request, base=team.base, start=team.base)
        await attempt_by(settings, name, assignment, team.workspace, team.recipe, channel)
        return model.requests[-1].body["model"]

    assert [await by(name, **dict(model.settings())) for name in ("big", "builtin")] == ["big", "scripted"]
    with pytest.raises(Problem, match="coder bare has no model"):
        await by("bare")


async def test_a_coder_that_runs_out_of_budget_keeps_its_work(model, channel, attempt):
    channel.requests_allowed = 1
    made = await attempt(FIX, finish())
    assert (made.stopped, len(model.requests)) == ("budget", 1)
    assert made.commit


async def test_fusion_shows_each_partial_success_with_its_tests(model, attempt):
    one, other = (
        await attempt([FIX, finish()]),
        await attempt([write("floats.py", "EPSILON = 1\n"), finish()]),
    )
    await attempt(
        partials=(
            Partial(commit=one.commit, passes=("test_sum",), fails=("test_floats",)),
            Partial(commit=other.commit, passes=("test_floats",)),
        )
    )
    _, first, second = model.requests[-1].text.split("## Change")
    assert "+    return a + b" in first
    assert "It passes:\n```\ntest_sum\n```\nIt fails:\n```\ntest_floats" in first
    assert "+EPSILON = 1" in second
    assert "It fails" not in second


async def test_variants_differ_only_at_the_end_of_the_prompt(model, attempt):
    for variant in (0, 1, 2):
        await attempt(variant=variant, failure="test_sum fails.")
    plain, *others = (asked.text for asked in model.requests)
    assert all(other.startswith(plain) for other in others)
    assert len({text.splitlines()[-1] for text in (plain, *others)}) == 3


async def test_a_coder_starts_afresh_when_its_earlier_attempt_conflicts_with_the_base(model, team, channel):
    repository = team.workspace.repository
    earlier, base = [await repository.amend(team.base, {"README.md": text}, "Edit") for text in (b"1", b"2")]
    model.script("fixer", [FIX, finish()])
    assignment = Assignment(request=team.request, base=base, start=earlier)
    settings = CoderSettings(**dict(model.settings()))
    made = await attempt_by(settings, "builtin", assignment, team.workspace, team.recipe, channel)
    assert [change.path for change in await repository.changes(base, made.commit)] == ["calc.py"]
