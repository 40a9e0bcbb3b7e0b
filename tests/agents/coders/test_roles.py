from types import SimpleNamespace

import pytest

from agents.coders.acceptance import write_acceptance_tests
from agents.coders.answer import answer
from agents.coders.custom import judge
from agents.coders.investigate import investigate
from agents.coders.review import review
from agents.coders.tasks import Brief, Triage
from agents.coders.triage import triage
from agents.jobs.channel import OverBudget, Remark
from agents.jobs.custom import Judge, Opinion
from agents.proof.results import Proof, Verdict
from config.problem import Problem
from tests.support.model import acceptance_tests, call, edit, located, run, triaged, write

PROOF = Proof(
    verdict=Verdict.FAILED, base="a", head="b", reason="It breaks a test.", broken_tests=("test_x",)
)


async def test_the_lead_adds_to_the_persons_criteria_and_opens_no_tree(model, team, channel, monkeypatch):
    monkeypatch.setattr(team.workspace, "tree", None)
    model.script(
        "lead", triaged(difficulty="huge"), triaged("Add.", ["add(1, 2) is 3"], "medium", "Floats? ")
    )
    assert await triage(model.settings(), team.request, team.workspace, team.base, channel) == Triage(
        spec="Add.", accept=("add(2, 2) is 4", "add(1, 2) is 3"), difficulty="medium", question="Floats?"
    )
    assert "A pocket calculator." in model.requests[0].text


async def test_a_lead_that_calls_no_tool_leaves_the_request_as_written(model, team, channel):
    model.always("lead", "Certainly!")
    assert await triage(model.settings(), team.request, team.workspace, team.base, channel) == Triage(
        spec=team.request.text, accept=team.request.accept, difficulty="small"
    )


async def test_the_locator_confirms_only_after_running_something(model, team, channel):
    async def brief(*replies, **limits):
        model.script("locator", *replies)
        settings = model.settings(**limits)
        return await investigate(
            settings, team.request, (), (), team.workspace, team.recipe, team.base, channel
        )

    channel.waiting.append(Remark(person="ada", text="This is for the fixer."))
    claim = located("The sign.", confirmed=True, symbols=["calc.py:add"], reproduce="false")
    expected = Brief(cause="The sign.", confirmed=True, symbols=("calc.py:add",), reproduce="false")
    assert await brief(run("false"), claim) == expected
    assert await brief(claim) == expected.but(confirmed=False)
    assert await brief(run("true"), steps=1) == Brief(cause="", confirmed=False)
    assert model.requests[0].tools == ["search", "grep", "read", "run", "finish"]
    assert channel.waiting


async def test_the_verifier_hands_in_only_new_tests_of_its_own(model, team, channel):
    tests = {"tests/test_add_acceptance.py": "def test_add(): ...\n"}
    model.script(
        "verifier",
        [edit("calc.py", "-", "+"), write("tests/conftest.py", ""), write("acceptance.py", "")],
        call("finish", paths=["tests/test_calc.py"]),
        call("finish", paths=["tests/test_unwritten_acceptance.py"]),
        acceptance_tests(tests),
    )
    arguments = (model.settings(), team.request, team.workspace, team.recipe, team.base, channel)
    assert await write_acceptance_tests(*arguments) == tests
    assert model.requests[1].news.count("can't be one of yours") == 3
    assert len(model.requests) == 4
    assert await write_acceptance_tests(*arguments) == {}


async def test_the_reviewer_gets_the_diff_and_the_proof_and_no_tool(model, channel):
    model.script("reviewer", " It drops a check. ")
    assert await review(model.settings(), "Tidy", "```", "-check()", PROOF, channel) == "It drops a check."
    [asked] = model.requests
    assert asked.tools == []
    for shown in ("````\nTidy\n\n```\n````", "Now fails: test_x", "-check()"):
        assert shown in asked.text
    assert channel.usage.requests == 1


async def test_a_review_of_part_of_a_diff_says_so(model, channel):
    prose = await review(model.settings(context=1000), "Big", "", "+line\n" * 5000, PROOF, channel)
    assert prose.endswith("the review covers 10% of it.")
    assert len(model.requests[0].text) < 6000


async def test_a_question_is_answered_from_the_code_and_the_record_without_set_up(model, team, channel):
    def ask(**limits):
        question, recipe = Remark(person="ada", text="Why here?"), team.recipe.but(setup="exit 1")
        arguments = ("locator", question, "Verdict: proven", team.workspace, recipe, team.base, channel)
        return answer(model.settings(**limits), *arguments)

    model.script(
        "answer", call("grep", pattern="a - b"), " The sign, at calc.py:2. ", call("finish", answer="Yes.")
    )
    assert [await ask(), await ask()] == ["The sign, at calc.py:2.", "Yes."]
    first, second, _ = model.requests
    assert first.tools == ["search", "grep", "read", "finish"]
    assert (
        "```\nVerdict: proven\n```\n\n# The question for the locator\nada asks:\n```\nWhy here?" in first.text
    )
    assert "calc.py" in second.news
    model.script("answer", run("touch ran"))
    with pytest.raises(Problem, match="no answer"):
        await ask(steps=1)


async def test_no_role_asks_a_model_once_the_budget_is_spent(model, team, channel):
    channel.requests_allowed = 0
    settings, place = model.settings(), (team.workspace, team.recipe, team.base, channel)
    for turn in (
        lambda: triage(settings, team.request, team.workspace, team.base, channel),
        lambda: investigate(settings, team.request, (), (), *place),
        lambda: write_acceptance_tests(settings, team.request, *place),
        lambda: review(settings, "Tidy", "", "-check()", PROOF, channel),
        lambda: answer(settings, "lead", Remark(person="ada", text="Why?"), "", *place),
    ):
        with pytest.raises(OverBudget):
            await turn()
    assert model.requests == []


@pytest.mark.parametrize(("said", "opinion"), [({"holds": False}, Opinion(yes=False, why="")), ({}, None)])
async def test_a_judge_that_cannot_tell_gives_no_opinion(model, team, channel, said, opinion):
    model.script("judge", call("finish", **said))
    job = Judge(sentence="It changes an interface.", request=team.request, diff="+x", verdict="passed")
    assert await judge(job, SimpleNamespace(settings=model.settings(), channel=channel)) == opinion
    assert "`passed`: nothing broke, but no test shows the change." in model.requests[0].text
