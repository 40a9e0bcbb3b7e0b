from types import SimpleNamespace

import pytest

from agents.coders.tasks import Assignment, Attempt, Request
from agents.ladders.attempts import attempt
from agents.workspace.recipe import Recipe
from config.problem import Transient


async def test_a_retried_step_goes_on_from_the_edits_that_an_outage_interrupted():
    work = Assignment(request=Request(title="t", text="t"), base="base", start="base", failure="It fails.")
    endings = [
        Attempt(commit="half", summary="", stopped="outage"),
        Transient("Still down."),
        Attempt(commit="whole", summary=""),
    ]
    finished, asked = {}, []

    async def job(code):
        if (key := code.model_dump_json()) not in finished:
            asked.append(code.assignment)
            if isinstance(ending := endings.pop(0), Transient):
                raise ending
            finished[key] = ending
        return finished[key]

    turn = SimpleNamespace(job=job, base=SimpleNamespace(recipe=Recipe()))
    with pytest.raises(Transient):
        await attempt(turn, "builtin", 1, work)
    assert (await attempt(turn, "builtin", 1, work)).commit == "whole"
    assert [each.start for each in asked] == ["base", "half", "half"]
    assert asked[-1].failure.startswith("It fails.\n\nYou were stopped")
