import json
import threading
from pathlib import Path

from tests.support.model import Refusal, acceptance_tests, call, finish, run, triaged, write
from tests.support.patchroom import CALC, broken_repo, calc_repo, good_fix, open_office, unit_test
from tests.support.repos import git

TWO_TIERS = {
    "coders": {"quick": {"model": "openai:quick"}, "deep": {"model": "openai:deep"}},
    "ladder": {"smart": "quick", "reasoning": "deep"},
}
OWN_TESTS = {
    "test_acceptance_half.py": unit_test("half", "half(3), 1.5"),
    "test_acceptance_text.py": unit_test("text", "add('2', 3), 5"),
}


def patch(*, half=False, text=False, note=""):
    """A whole attempt, which meets the criteria that are named."""
    add, divide = "int(a) + b" if text else "a + b", "/" if half else "//"
    source = f"def add(a, b):\n    return {add}\n\n\ndef half(n):\n    return n {divide} 2\n# {note}\n"
    return [write("calc.py", source), finish()]


def rung_of(asked):
    if "# Partial successes" in asked.text:
        return "fusion"
    if "as candidate" in asked.text:
        return "afresh"
    return "refining" if "# The attempt so far" in asked.text else "greedy"


async def start(office, room, coder, difficulty="small"):
    office.model.script(
        "lead", triaged(accept=["half keeps fractions", "add takes text"], difficulty=difficulty)
    )
    office.model.script("verifier", acceptance_tests(OWN_TESTS))
    office.model.always("fixer", coder)
    await room.send("!fix half loses fractions, and add refuses text")


async def attempts_of(room, card):
    records = json.loads(await room.file(f"!proof {card}"))["evidence"]
    made = sorted((r["payload"] for r in records if r["kind"] == "attempt"), key=lambda made: made["number"])
    return [(each["tier"], each["rung"], each["result"]) for each in made], made


async def test_a_hard_card_climbs_both_ladders_and_the_evidence_shows_each_attempt(synapse, tmp_path):
    over = threading.Event()

    def coder(asked):
        rung = rung_of(asked)
        if asked.body["model"] == "quick":
            # Each half can be had, but never both.
            return patch(text=True) if rung == "afresh" else patch(half=True, note=rung)
        if "as candidate 2" in asked.text:
            return patch(half=True, text=True)
        if "as candidate 3" in asked.text:
            over.wait(100)
        return patch(half=True, note="deep")

    async with open_office(synapse, tmp_path / "home", model=True, **TWO_TIERS) as office:
        room = await office.team("calc", calc_repo(tmp_path / "calc"))
        await room.ask("!set depth 1")
        await start(office, room, coder)
        await room.expect("approval", "is proven")
        over.set()
        await room.expect("handoff", "(the best of several), on the reasoning tier")
        shown, made = await attempts_of(room, "calc-1")
        assert [(tier, rung) for tier, rung, _ in shown] == [
            ("smart", "greedy"),
            *[("smart", "best_of")] * 3,
            *[("smart", "tree")] * 2,
            *[("smart", "fusion")] * 2,
            ("reasoning", "greedy"),
            *[("reasoning", "best_of")] * 3,
        ]
        assert sorted(result[:8] for _, _, result in shown[2:4]) == ["failed", "the same"]
        assert [result for _, _, result in shown[-2:]] == ["proven", "cancelled"]
        assert not any(each["whole_gate"] for each in made if each["result"] == "failed")
        assert "from smart to reasoning" in (await room.ask("!decisions")).body


async def test_tree_search_and_fusion_each_win_when_the_cheaper_rungs_have_failed(
    office_with_model, tmp_path
):
    office = office_with_model
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await room.ask("!set candidates 2")

    def needs_two_looks(asked):
        if rung_of(asked) != "refining":
            return patch(half=True)
        return patch(half=True, text=True) if "# closer" in asked.text else patch(half=True, note="closer")

    await start(office, room, needs_two_looks)
    await room.expect("handoff", "(refined on its failing tests)", "calc-1")
    await room.expect("approval", "is proven", "calc-1")

    def needs_both(asked):
        rung = rung_of(asked)
        return patch(half=rung != "afresh", text=rung in ("afresh", "fusion"))

    await start(office, room, needs_both)
    await room.expect("handoff", "(fused from partial successes)", "calc-2")
    await room.expect("approval", "is proven", "calc-2")


async def test_each_kind_of_failure_climbs_stays_or_blocks(synapse, tmp_path):
    limits = {"model_limits": {"time": "8s"}}
    async with open_office(synapse, tmp_path / "home", model=True, **TWO_TIERS, **limits) as office:
        room, model = await office.team("calc", calc_repo(tmp_path / "calc")), office.model

        async def coders_used(card, kind, *replies, difficulty="small"):
            earlier = len(model.asked("fixer"))
            model.script("lead", triaged(difficulty=difficulty))
            model.script("fixer", *replies)
            await room.send("!fix half(3) gives 1")
            ending = await room.expect(kind, card=card)
            return [asked.body["model"] for asked in model.asked("fixer")[earlier:]], ending.body

        assert (await coders_used("calc-1", "approval", Refusal(429), good_fix()))[0] == ["quick", "quick"]
        used, blocked = await coders_used("calc-2", "blocked", Refusal(401))
        assert (used, "key" in blocked) == (["quick"], True)
        used, blocked = await coders_used("calc-3", "blocked", run("sleep 60"), finish(summary="No idea."))
        assert used == ["quick", "deep"]
        assert "smart (quick): it ran out of time" in blocked
        assert "reasoning (deep): it changed nothing, and says: No idea." in blocked
        assert (await coders_used("calc-4", "blocked", difficulty="architectural"))[0] == ["deep"]


async def test_budgets_hold_across_a_restart_and_keep_the_work(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    change, test, done = good_fix()
    office.model.script("fixer", change, test, done)
    room = await office.team("calc", repo)
    await office.dm.expect(saying="at most $30, 30,000,000 tokens or 12 hours a day")

    # A reply counts 1,100 tokens: the lead, the locator, and then the coder's first edit.
    await room.ask("!set card_tokens 3k")
    await room.send("!fix half(3) gives 1")
    await room.expect("blocked", "!set card_tokens")
    await office.bots.kill()
    await office.bots.start()
    await room.send("!retry 1")
    await room.expect("blocked", "!set card_tokens", nth=1)
    assert len(office.model.requests) == 3

    await room.ask("!set day_tokens 4,000")
    await room.ask("!set card_tokens default")
    await room.send("!retry 1")
    await room.expect("blocked", "today's day_tokens")
    await room.ask("!pause")
    await room.ask("!set day_tokens 1M")
    assert "is paused" in (await room.ask("!fix something else")).body
    assert "4,400 tokens · paused" in (await office.dm.ask("!rollup")).body
    assert len(office.model.requests) == 4

    await office.dm.ask("!resume all")
    await room.expect("approval", "is proven")
    assert git(repo, "diff", "--name-only", "main", "patchroom/calc-1").split() == ["calc.py", "test_half.py"]
    costs = (await room.ask("!cost")).body
    assert "calc-1: 5,500 tokens (5 requests" in costs
    assert "$0" not in costs


async def test_a_role_that_is_asked_answers_under_its_own_account(office_with_model, tmp_path):
    office = office_with_model
    office.model.script("fixer", good_fix())
    office.model.always("answer", "Only test_half shows it.")
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await room.send("!fix half(3) gives 1")
    request = await room.expect("approval")

    answer = await room.ask(f"{office.bots.user('verifier')} which test shows it?", request.thread)
    assert (answer.sender, answer.body) == (office.bots.user("verifier"), "Only test_half shows it.")
    assert "Verdict: proven" in office.model.asked("answer")[0].text
    assert (await room.ask("Fixer: why a float in calc-1?")).sender == office.bots.user("fixer")
    assert "Verdict: proven" in office.model.asked("answer")[1].text


async def test_a_revise_of_a_revert_brings_the_coder_back_whatever_card_it_names(office_with_model, tmp_path):
    office = office_with_model
    room = await office.team("calc", broken_repo(tmp_path / "calc"))
    await room.send("!fix")
    request = await room.expect("approval", "This is a revert")
    await room.send("!fix something else")
    await room.expect("blocked", card="calc-2")

    office.model.script("fixer", [write("calc.py", f"{CALC}# exact\n"), finish()])
    await office.owner.reply(request, "revise calc-2 wants a comment here")
    await room.expect("approval", "# exact", "calc-1")
    assert "calc-2 wants a comment here" in office.model.asked("fixer")[-1].text


async def test_opencode_takes_a_card_with_the_runs_tools_and_its_calls_are_metered(synapse, tmp_path):
    opencode = [str(Path(__file__).parents[2] / ".tools/bin/opencode"), "acp"]
    async with open_office(
        synapse, tmp_path / "home", model=True, coders={"opencode": {"acp": opencode}}
    ) as office:
        mend = call("edit", filePath="/sandbox/tree/calc.py", oldString="a - b", newString="a + b")
        look = [
            call("patchroom_read_checks"),
            call("patchroom_locate", text="half(3) is wrong"),
            call("patchroom_write_runbook", title="Signs", text="Check the operator first."),
        ]
        done = call("patchroom_request_approval", summary="Subject: Make add() add\n\nIt subtracted.")
        office.model.script("agent", look, [mend, done])
        room = await office.team("calc", broken_repo(tmp_path / "calc"))
        await room.send("!fix")
        assert "The coder says: It subtracted." in (await room.expect("approval", "is proven")).body
        _, told = office.model.asked("agent")
        assert '"subject": "Speed up add"' in told.text
        assert '"files": [{"path": "calc.py"' in told.text
        assert "Written by a coder" in (await room.ask("!recall operator")).body
        assert f"({len(office.model.requests)} requests" in (await room.ask("!cost")).body
