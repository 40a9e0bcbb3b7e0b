from types import SimpleNamespace

import pytest

from agents.engine.turn import Stuck, Turn, Wait
from agents.facts import Method, Patch
from agents.jobs.repository import Size
from agents.messages.post import message_in
from agents.roles import clearance, custom
from config.graph import Outcome
from storage import outbox, rooms
from tests.support.desk import open_desk
from tests.support.record import add_run, add_team

MEMBERS = "members: [lead, {name: architect, instructions: Plan it.}, fixer: {review: true}, verifier]"


@pytest.fixture
def desk(tmp_path):
    (template := tmp_path / "mine.team.yaml").write_text(MEMBERS)
    with open_desk(tmp_path) as desk:
        desk.team = add_team(desk.tx, template=template)
        add_run(desk.tx, desk.team)
        yield desk


def turn_of(desk, member):
    async def read(work, *arguments):
        return work(desk.tx, *arguments)

    return Turn(desk.tx, SimpleNamespace(db=SimpleNamespace(read=read)), desk.running("api-1", member))


def test_before_there_is_a_patch_a_readers_words_are_advice_that_outlasts_a_retry(desk):
    turn = turn_of(desk, "architect")
    with pytest.raises(Stuck, match="architect stopped the work: Too risky"):
        custom.conclude_reading(turn, False, "Too risky.")
    assert custom.conclude_reading(turn, True, "Keep the old name.").outcome is Outcome.DONE
    assert turn.request.text == "Sizes are wrong\n\narchitect advises: Keep the old name."
    turn.flush(desk.tx)
    desk.block("api-1")
    desk.say("!retry api-1")
    assert turn_of(desk, "fixer").request.text == turn.request.text


async def test_a_review_of_a_patch_that_a_retry_took_over_shows_its_diff(desk):
    turn, size = turn_of(desk, "fixer"), Size(files=1, added=1, removed=0)
    turn.learn(patch=Patch(commit="a" * 40, method=Method.CODER, size=size, paths=("a.py",), summary=""))
    for diff in ("+first\n", "+second\n"):
        turn.record("patch", {"commit": "a" * 40, "method": Method.CODER, "diff": diff, "whole": True})
    turn.flush(desk.tx)
    desk.block("api-1")
    desk.say("!retry api-1")
    turn = turn_of(desk, "fixer")
    with pytest.raises(Wait):
        await clearance.clear(turn)
    turn.flush(desk.tx)
    (request,) = (x for x in outbox.waiting_for(desk.tx, rooms.of_team(desk.team.id)) if x.approval)
    assert message_in(request).diff == "+second\n"
