import json

from tests.support.model import Refusal, acceptance_tests, edit, finish, located, triaged, write
from tests.support.patchroom import CALC, broken_repo, calc_repo, cli, good_fix, open_office, unit_test
from tests.support.repos import commit, git


async def test_a_request_becomes_a_proven_approved_merged_fix(synapse, tmp_path):
    repo = calc_repo(tmp_path / "my projects" / "calc")
    async with open_office(synapse, tmp_path / "home", model=True, matrix={"encrypt_rooms": True}) as office:
        office.model.script("lead", triaged(accept=["half(3) is 1.5"]))
        office.model.script("locator", located("half() floors the quotient", confirmed=True))
        office.model.script("fixer", good_fix())
        room = await office.team("calc", repo)
        assert "The gate is green" in room.messages[-1].body
        before = git(repo, "rev-parse", "main")

        await room.send("/fix half(3) gives 1")
        request = await room.expect("approval")
        assert "calc-1 is proven" in request.body.splitlines()[0]
        assert "+    return n / 2" in request.body
        assert git(repo, "rev-parse", "main") == before
        offered = git(repo, "rev-parse", "patchroom/calc-1")

        await office.owner.react(request, "👍🏽")
        bundle = await room.bundle("calc-1")
        assert git(repo, "rev-parse", "main") == offered
        assert "n / 2" in (repo / "calc.py").read_text()
        assert git(repo, "branch", "--list", "patchroom/*") == ""

        card = await room.expect("run")
        thread = [seen for seen in room.messages if seen.thread == card.event_id]
        roles = ["lead", "locator", "fixer", "verifier", "lead", "archivist", "archivist"]
        assert [seen.sender for seen in thread] == list(map(office.bots.user, roles))
        assert [seen for seen in thread if seen.content["msgtype"] == "m.text"] == [request]
        assert request.content["m.mentions"] == {"user_ids": [office.owner.user_id]}
        assert request.meta == {"kind": "approval", "card": "calc-1", "state": "awaiting_approval"}
        assert all(seen.encrypted for seen in room.messages)
        assert bundle["integrity"]["head"] in thread[-2].body
        await office.owner.wait_for(lambda seen: seen.replaces == card.event_id and "merged" in seen.body)

        kinds = [record["kind"] for record in bundle["evidence"]]
        assert kinds.index("dispatch") < kinds.index("verdict") < kinds.index("vote") < kinds.index("merge")
        assert bundle["run"]["usage"]["requests"] == len(office.model.requests)

    exported = cli("proof", "calc-1", "--home", office.bots.home)
    key = next(line.split()[-1] for line in office.bots.printed if "key" in line)
    checked = cli("verify", "-", "--key", key, "--json", input=exported.stdout)
    assert (checked.returncode, json.loads(checked.stdout)["signer"]) == (0, "trusted")
    assert json.loads(checked.stdout)["quality_gates"]["proof_published"] == "passed"
    forged = cli("verify", "-", input=exported.stdout.replace('"proven"', '"passed"'))
    assert forged.returncode == 1
    assert "(verdict) has a payload that does not match" in forged.stdout


async def test_a_red_gate_is_bisected_and_reverted_with_no_model(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    culprit = git(repo, "rev-parse", "--short=7", "main~1")
    room = await office.team("calc", repo)
    assert "The gate is red" in room.messages[-1].body
    assert "AssertionError" in (await room.ask("!log")).body

    await room.send("!fix")
    await room.expect("handoff", f"Broken by {culprit} “Speed up add”")
    request = await room.expect("approval")
    assert f"This is a revert of {culprit}" in request.body
    assert "already mending" in (await room.ask("!fix")).body
    assert "needs a model" in (await room.ask("revise be gentler", request.thread)).body
    await room.send("Approve.", request.thread)
    await room.expect("summary")
    assert (repo / "calc.py").read_text() == CALC

    assert "Broken by" in (await room.ask("!recall why did add break")).body
    await room.send("!fix")
    await room.expect(saying="nothing to mend", card="calc-2")


async def test_a_revert_names_the_tests_that_it_removes(office, tmp_path):
    repo = calc_repo(tmp_path / "calc")
    bad = CALC.replace("a + b", "abs(a) - b") + "\n\ndef one():\n    return 1\n"
    commit(repo, {"calc.py": bad, "test_one.py": unit_test("one", "one(), 1")}, "Add one")
    room = await office.team("calc", repo)
    await room.send("!fix")
    request = await room.expect("approval")
    assert "This is a revert" in request.body
    assert "Removes 1 test" in request.body
    assert "test_one" in request.body


async def test_the_projects_autofixer_is_tried_before_a_revert(office, tmp_path):
    repo = calc_repo(tmp_path / "calc")
    commit(repo, {"ruff.toml": 'include = ["calc.py"]\n[lint]\nselect = ["F401"]\n'}, "Lint")
    commit(repo, {"calc.py": "import os\n" + CALC + "\n\nONE = 1\n"}, "Add a constant")
    room = await office.team("calc", repo)
    await room.send("!fix")
    request = await room.expect("approval")
    assert "autofixers" in request.body
    await office.owner.reply(request, "lgtm")
    await room.expect("summary")
    assert "import os" not in (repo / "calc.py").read_text()
    assert "ONE = 1" in (repo / "calc.py").read_text()


async def test_with_no_model_a_run_blocks_with_findings_and_a_persons_branch_finishes_it(office, tmp_path):
    repo = calc_repo(tmp_path / "calc")
    room = await office.team("calc", repo)
    await room.send("!fix half(3) gives 1 <b>@room</b>")
    blocked = await room.expect("blocked")
    assert "calc.py" in blocked.body
    assert "@room" not in blocked.body
    assert "&lt;b&gt;" in blocked.content["formatted_body"]
    assert "blocked" in (await office.dm.ask("/rollup")).body

    git(repo, "switch", "-qc", "mine")
    fixed = commit(
        repo, {"calc.py": CALC.replace("//", "/"), "test_half.py": unit_test("half", "half(3), 1.5")}
    )
    git(repo, "switch", "-q", "main")
    await room.send("!check mine", blocked.thread)
    await office.owner.react(await room.expect("approval", "calc-1 is proven"), "✅")
    await room.expect("summary")
    assert git(repo, "rev-parse", "main", "mine").split() == [fixed, fixed]
    assert "Done (1)" in (await room.ask("!board")).body


async def test_a_failed_verification_goes_back_to_the_coder_with_the_failure(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    breaks_add = [edit("calc.py", "a + b", "a * b"), finish("Oops")]
    office.model.script("fixer", breaks_add, [edit("calc.py", "a * b", "a + b"), *good_fix()])
    room = await office.team("calc", repo)
    await room.ask("!set candidates 1")
    await room.send("!fix half(3) gives 1")
    request = await room.expect("approval", "is proven")
    await room.expect("handoff", "Failed.")
    assert "6 != 5" in office.model.asked("fixer")[1].text

    office.model.script("fixer", [edit("calc.py", "def half(n):", "def half(n):  # exact"), finish("Say so")])
    await office.owner.reply(request, "revise: say that it is exact")
    second = await room.expect("approval", "# exact")
    assert "say that it is exact" in office.model.asked("fixer")[2].text
    assert "already decided" in (await room.answer_to(await office.owner.reply(request, "approve"))).body

    await office.owner.reply(second, "reject not now")
    await room.expect(saying="rejected the change: not now")
    assert (repo / "calc.py").read_text() == CALC
    assert b"+def half(n):  # exact" in await room.file("!patch 1")
    assert "Rejected" in (await room.ask("!decisions")).body


async def test_a_suspect_change_goes_back_once_and_then_needs_approve_anyway(office_with_model, tmp_path):
    office, repo = office_with_model, broken_repo(tmp_path / "calc")
    skipped = edit("test_add.py", "    def test_add", "    @unittest.skip('later')\n    def test_add")
    office.model.script(
        "fixer", [edit("calc.py", "a - b", "a + b"), skipped, finish("Skip it")], finish("It's fine")
    )
    commit(repo, {"test_more.py": unit_test("more", "add(1, 1), 2")})
    room = await office.team("calc", repo)
    await room.send("!fix add is wrong")
    request = await room.expect("approval")
    assert "SUSPECT" in request.body.splitlines()[0]
    assert "test_add.py" in office.model.asked("fixer")[1].text

    await office.owner.react(request, "👍")
    await room.expect("reply", "approve anyway")
    assert "suspect" in (await room.ask("approve", request.thread)).body
    await room.send("approve anyway", request.thread)
    assert (await room.bundle("calc-1"))["quality_gates"]["verdict_for_merged_commit"] == "passed"


async def test_a_wrong_test_of_the_verifiers_own_does_not_block_a_right_fix(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    office.model.script("lead", triaged(accept=["half(3) is 1.5"]))
    office.model.script(
        "verifier", acceptance_tests({"test_acceptance.py": unit_test("wrong", "half(3), 7")})
    )
    office.model.script("fixer", good_fix())
    room = await office.team("calc", repo)
    await room.send("!fix half(3) gives 1")
    assert "That may be wrong" in (await room.expect("approval", "is proven")).body
    assert "return n / 2" not in office.model.asked("verifier")[0].text
    assert "test_acceptance.py" not in git(repo, "ls-tree", "patchroom/calc-1")


async def test_the_leads_question_waits_for_its_answer_across_a_restart(office_with_model, tmp_path):
    office = office_with_model
    office.model.script("lead", triaged(question="Which function?"), triaged())
    office.model.script("fixer", good_fix())
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await office.dm.ask("!dispatch calc It is wrong\nAccept: no fraction is lost\ndifficulty: Large")
    question = await room.expect("question", "Which function?")
    await office.bots.kill()
    await room.send("half, of odd numbers", question.thread)
    await office.bots.start()
    await room.expect("handoff", "Large. Done when: no fraction is lost")
    await room.expect("approval")
    assert "half, of odd numbers" in office.model.asked("fixer")[0].text


async def test_a_wrong_key_blocks_at_once_and_a_rate_limit_does_not(office_with_model, tmp_path):
    office = office_with_model
    office.model.script("lead", Refusal(401))
    room = await office.team("calc", calc_repo(tmp_path / "calc"))
    await room.send("!fix half(3) gives 1")
    assert "key" in (await room.expect("blocked")).body
    assert len(office.model.requests) == 1

    office.model.script("lead", Refusal(429))
    office.model.script("fixer", good_fix())
    await room.send("!retry calc-1")
    await room.expect("approval", "calc-1 is proven")


async def test_a_change_to_setups_inputs_needs_approval_before_setup_runs(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    commit(repo, {"requirements.txt": "# none yet\n"})
    office.model.script("fixer", [write("requirements.txt", "# still none\n"), *good_fix()])
    room = await office.team("calc", repo)
    await room.send("!fix half(3) gives 1")
    request = await room.expect("approval", "changes what set-up installs: requirements.txt")
    assert not [
        seen for seen in room.messages if seen.sender == office.bots.user("verifier") and seen != request
    ]
    await office.owner.react(request, "👍")
    await room.expect("approval", "is proven")
    assert (repo / "calc.py").read_text() == CALC
