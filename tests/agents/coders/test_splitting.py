from agents.coders.triage import triage
from tests.support.model import call


def answer(difficulty, *afters):
    parts = [{"title": " A\npart ", "spec": "Do it.", "accept": ["Done."], "after": a} for a in afters]
    return call("finish", spec="All of it.", difficulty=difficulty, parts=parts)


async def test_the_lead_splits_only_a_large_request_and_only_in_order(model, team, channel):
    async def parts(*replies):
        model.script("lead", *replies)
        return (await triage(model.settings(), team.request, team.workspace, team.base, channel)).parts

    split = await parts(answer("large", [2], [1]), answer("large", [], [1, 1]))
    assert [(part.title, part.after) for part in split] == [("A part", ()), ("A part", (1,))]
    assert "only after earlier parts" in model.requests[1].news
    assert await parts(answer("small", [], [])) == ()
    assert await parts(answer("large", [])) == ()
