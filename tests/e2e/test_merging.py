import sqlite3
from contextlib import closing

from tests.support.model import edit, finish, write
from tests.support.patchroom import CALC, broken_repo, calc_repo, good_fix, unit_test
from tests.support.repos import commit, git


async def offered(office, repo, request="!fix"):
    room = await office.team("calc", repo)
    await room.send(request)
    return room, await room.expect("approval")


async def test_a_base_that_moved_is_tested_together_with_the_change(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    room, request = await offered(office, repo)
    moved = commit(repo, {"test_zero.py": unit_test("zero", "half(0), 0")})
    await office.owner.react(request, "👍")
    bundle = await room.bundle("calc-1")
    verdicts = [record["payload"] for record in bundle["evidence"] if record["kind"] == "verdict"]
    assert (verdicts[-1]["base"], verdicts[-1]["head"]) == (moved, git(repo, "rev-parse", "main"))
    assert len(bundle["approvals"]) == 1


async def test_a_combination_that_fails_is_not_merged(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    office.model.script("fixer", good_fix())
    room, request = await offered(office, repo, "!fix half(3) gives 1")
    moved = commit(repo, {"test_floor.py": unit_test("floor", "half(5), 2")})
    await office.owner.react(request, "👍")
    await room.expect("handoff", "together with it the change fails")
    await room.expect("blocked")
    assert git(repo, "rev-parse", "main") == moved


async def test_a_resolved_conflict_voids_the_approval(office_with_model, tmp_path):
    office, repo = office_with_model, calc_repo(tmp_path / "calc")
    again = [
        edit("calc.py", "n >> 1", "n / 2"),
        write("test_half.py", unit_test("half", "half(3), 1.5")),
        finish(),
    ]
    office.model.script("fixer", good_fix(), again)
    room, request = await offered(office, repo, "!fix half(3) gives 1")
    moved = commit(repo, {"calc.py": CALC.replace("n // 2", "n >> 1")})
    await office.owner.react(request, "👍")
    second = await room.expect("approval", nth=1)
    assert "out of date" in (await room.answer_to(await office.owner.reply(request, "yes"))).body
    assert git(repo, "rev-parse", "main") == moved
    await office.owner.react(second, "👍")
    assert [a["state"] for a in (await room.bundle("calc-1"))["approvals"]] == ["void", "consumed"]


async def test_a_merge_waits_for_uncommitted_work_in_its_way(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    room, request = await offered(office, repo)
    (repo / "calc.py").write_text("mine")
    await office.owner.react(request, "👍")
    await room.expect("blocked", "calc.py")
    assert (repo / "calc.py").read_text() == "mine"
    git(repo, "checkout", "calc.py")
    await room.expect("summary")
    assert (repo / "calc.py").read_text() == CALC


async def test_a_new_commit_on_a_checked_branch_voids_the_approval(office, tmp_path):
    repo = calc_repo(tmp_path / "calc")
    before = git(repo, "rev-parse", "main")
    git(repo, "switch", "-qc", "docs")
    commit(repo, {"README.md": "# calc\n"})
    room, request = await offered(office, repo, "!check docs")
    assert "passed, but no test shows the change" in request.body
    commit(repo, {"calc.py": CALC.replace("a + b", "0")})
    await office.owner.react(request, "👍")
    await room.expect("handoff", "the approval is void")
    await room.expect("blocked", "test_add")
    assert git(repo, "rev-parse", "main") == before
    await room.send("!check dosc")
    await room.expect("blocked", "Did you mean docs?")


async def test_the_merge_needs_its_approval_even_in_a_graph_that_no_compiler_checked(office, tmp_path):
    repo = broken_repo(tmp_path / "calc")
    before = git(repo, "rev-parse", "main")
    room = await office.team("calc", repo)
    with closing(sqlite3.connect(office.bots.home / "patchroom.db")) as db, db:
        db.execute("""UPDATE teams SET graph = replace(graph, '"to":"approval"', '"to":"merge"')""")
    await room.send("!fix")
    await room.expect("blocked", "Nobody has approved")
    assert git(repo, "rev-parse", "main") == before
