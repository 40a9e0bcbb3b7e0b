import pytest

from agents.proof.bisect import find_culprit
from agents.proof.gate import run_gate
from agents.proof.gate_script import parts_of
from agents.proof.prove import prove
from config.problem import Problem
from tests.bench.corpus.projects import (
    BREAK,
    FIX,
    SOURCE,
    TESTS,
    UNIT_RED,
    UNITTEST,
    append,
    case,
    edited,
    swap,
    unit_test,
)
from tests.bench.verdict_corpus import commits_of, proof_of
from tests.support.workspaces import Team

ROLLOVER = f"{TESTS}::TextTest::test_rollover"
PRICE = f"{TESTS}::TextTest::test_price"
DOCS = {"README.md": append("More.\n")}


@pytest.fixture
def proving(tmp_path):
    def run(*changes, base=(), gate="", thorough=False, **options):
        return proof_of(
            case("", UNITTEST, "", *changes, base=base, gate=gate), tmp_path, thorough=thorough, **options
        )

    return run


async def test_what_was_already_red_is_told_from_what_the_change_broke(proving):
    proof = await proving(BREAK, base=[UNIT_RED])
    assert (proof.verdict, proof.broken_tests, proof.already_red) == ("failed", (PRICE,), (ROLLOVER,))
    assert "'$19.00' != '$19.99'" in proof.output


async def test_a_change_that_is_too_large_is_refused_before_any_gate_runs(tmp_path, monkeypatch):
    monkeypatch.setattr("agents.proof.reading.change.MOST_FILES", 1)
    team, done = Team(tmp_path, {"a": "1"}), []
    base, head = await team.head(), await team.commit({"a": "2", "b": ""})
    with pytest.raises(Problem, match="Split it"):
        await prove(team.workspace, await team.recipe(gate="true"), base, head, progress=done.append)
    assert done == []


async def test_a_fix_is_proven_beside_a_test_that_stays_red(proving):
    proof = await proving(FIX, base=[UNIT_RED, BREAK], must_fix=[ROLLOVER])
    assert (proof.verdict, proof.fixed_tests, proof.already_red) == ("proven", (ROLLOVER,), (PRICE,))
    assert (proof.passed, proof.gate_fixed) == (4, False)


@pytest.mark.parametrize("claim", [{"must_fix": [ROLLOVER]}, {"must_be_green": True}])
async def test_a_change_that_does_not_fix_what_it_claims_fails(proving, claim):
    proof = await proving(DOCS, base=[UNIT_RED], **claim)
    assert proof.verdict == "failed"
    assert ROLLOVER in proof.reason


async def test_a_revert_lists_the_tests_that_it_removes(proving):
    proof = await proving({SOURCE: UNITTEST[SOURCE], TESTS: UNITTEST[TESTS]}, base=[BREAK, UNIT_RED])
    assert (proof.verdict, proof.removed_tests, proof.fixed_tests) == ("suspect", (ROLLOVER,), (PRICE,))


async def test_a_new_test_that_fails_before_only_because_it_is_broken_proves_nothing(proving):
    renamed = {SOURCE: append("\n\nmoney = price\n")}
    proof = await proving(renamed, unit_test("from shop.text import money", "self.assertIsNotNone(money)"))
    assert (proof.verdict, [finding.kind for finding in proof.findings]) == ("passed", ["broken_test"])


async def test_a_hunk_that_no_test_depends_on_is_named_and_a_comment_is_not(proving):
    extra = {SOURCE: [swap("status >= 500", "status > 500"), swap("import re\n", "import re  # for slugs\n")]}
    proof = await proving(FIX, UNIT_RED, extra, thorough=True)
    assert proof.verdict == "proven"
    assert [(f.kind, f.line, f.after) for f in proof.findings] == [
        ("untested_hunk", 41, "return status > 500")
    ]


async def test_the_verifiers_own_tests_prove_a_change_that_brings_none(proving):
    proof = await proving(FIX, acceptance=unit_test('self.assertEqual(size(999999), "1.0 MB")'))
    assert (proof.verdict, proof.acceptance_passed) == (
        "proven",
        ("tests/test_more.py::MoreTest::test_more",),
    )
    assert [change.path for change in proof.changes] == [SOURCE]


async def test_it_is_said_when_only_the_verifiers_own_tests_fail(proving):
    proof = await proving(FIX, acceptance=unit_test('self.assertEqual(size(999999), "1 MB")'))
    assert (proof.verdict, proof.only_acceptance_failed, proof.broken_tests) == ("failed", True, ())
    assert "'1.0 MB' != '1 MB'" in proof.output


@pytest.mark.parametrize(
    "line", ["self.assertTrue(guessed_name(1))", 'self.assertEqual(size(999999), "1000.0 kB")']
)
async def test_the_verifiers_own_test_counts_only_if_it_fails_on_the_base_for_a_real_reason(proving, line):
    proof = await proving(FIX, acceptance=unit_test(line))
    assert (proof.verdict, proof.acceptance_failed) == ("passed", ())


def failing_on_runs(counter, runs):
    """Outside the sandbox a test can count its runs, which makes a flake repeatable."""
    return unit_test(
        f"with open({str(counter)!r}, 'a') as counter:",
        "    counter.write('.')",
        f"    self.assertNotIn(counter.tell(), {runs})",
    )


@pytest.mark.parametrize("runs", [[1], [2], [1, 3, 6], [2, 4, 5]])
async def test_a_flaky_test_is_neither_a_fix_nor_a_breakage(tmp_path, runs):
    team = Team(tmp_path, edited(UNITTEST, failing_on_runs(tmp_path / "runs", runs)), sandboxed=False)
    base, recipe = await team.head(), await team.recipe()
    proof = await prove(team.workspace, recipe, base, await team.commit({"README.md": "New\n"}))
    assert (proof.verdict, proof.flaky) == ("passed", ("tests/test_more.py::MoreTest::test_more",))
    assert not proof.gate_fixed


async def test_a_test_that_breaks_only_after_another_is_not_taken_for_a_flake(proving):
    stateful = {SOURCE: swap("def mean(values):\n", "def mean(values):\n    UNITS.reverse()\n")}
    proof = await proving(stateful)
    assert (proof.verdict, proof.broken_tests) == ("failed", (f"{TESTS}::TextTest::test_size",))


async def test_a_change_that_makes_the_gate_hang_fails_and_names_the_cap(tmp_path):
    hang = case("", UNITTEST, "", {SOURCE: append("\n__import__('time').sleep(60)\n")})
    workspace, recipe, base, head = await commits_of(hang, tmp_path)
    proof = await prove(workspace, recipe.but(timeout=5), base, head)
    assert proof.verdict == "failed"
    assert "!set timeout" in proof.reason


@pytest.mark.parametrize(("gate", "said"), [("no-such-runner", "can't start"), ("false", "green first")])
async def test_a_gate_that_can_show_nothing_blocks_the_proof(proving, gate, said):
    proof = await proving(FIX, gate=gate)
    assert proof.verdict == "blocked"
    assert said in proof.reason


async def test_a_gate_with_no_results_per_test_says_so(proving):
    proof = await proving(FIX, gate="grep -q round shop/text.py")
    assert (proof.verdict, proof.per_test, proof.gate_fixed) == ("proven", False, True)
    assert "exit status" in proof.reason


async def test_any_junit_report_that_the_run_writes_gives_results_per_test(tmp_path):
    cases = '<testcase classname="A" name="ok"/>'
    cases += '<testcase classname="A" name="no"><failure message="1 != 2"/></testcase>'
    files = {"run.sh": f"mkdir out; echo '<testsuite>{cases}</testsuite>' >out/r.xml; exit 1\n"}
    team = Team(tmp_path, files | {"old.xml": '<testsuite><testcase name="stale"/></testsuite>'})
    run = await run_gate(team.workspace, await team.recipe(gate="sh run.sh"), await team.head())
    assert (run.state, run.passed, run.failed, run.output) == ("red", 1, ("A::no",), "FAILED A::no\n1 != 2")


async def test_a_wrapper_that_sets_its_own_python_path_still_gives_results_per_test(tmp_path):
    team = Team(
        tmp_path, edited(UNITTEST, UNIT_RED, {"Makefile": "check:\n\tPYTHONPATH=. python3 -m unittest -f\n"})
    )
    run = await run_gate(team.workspace, await team.recipe(gate="make check"), await team.head())
    assert (run.state, run.passed, run.failed) == ("red", 4, (ROLLOVER,))


async def test_a_gate_runs_once_for_a_tree_unless_asked_afresh(tmp_path):
    team = Team(tmp_path, {"a": ""})
    recipe, first = await team.recipe(gate="date +%N"), await team.head()
    same_tree = await team.commit({})
    runs = [await run_gate(team.workspace, recipe, commit) for commit in (first, same_tree)]
    fresh = await run_gate(team.workspace, recipe, first, fresh=True)
    assert runs[0].output == runs[1].output != fresh.output


async def test_a_missing_gate_is_blocked_with_the_remedy(tmp_path):
    team = Team(tmp_path, {"a": ""})
    run = await run_gate(team.workspace, await team.recipe(), await team.head())
    assert run.state == "blocked"
    assert "!set gate" in run.reason


@pytest.mark.parametrize(
    ("gate", "parts"),
    [
        ("ruff check . && P=${P:+:$P} pytest 2>&1", ["ruff check .", "P=${P:+:$P} pytest 2>&1"]),
        ("sh -c 'a && b' && c", ["sh -c 'a && b'", "c"]),
        ("a && b || c", ["a && b || c"]),
        ("(cd x && a) && b", ["(cd x && a) && b"]),
    ],
)
def test_a_gate_is_split_only_where_that_keeps_its_meaning(gate, parts):
    assert parts_of(gate) == parts


async def test_nothing_runs_after_a_cd_that_failed(tmp_path):
    team = Team(tmp_path, {"a": ""})
    run = await run_gate(team.workspace, await team.recipe(gate="cd gone && echo went on"), await team.head())
    assert run.state == "red"
    assert "went on" not in run.output


async def culprit_after(tmp_path, history):
    team = Team(tmp_path, UNITTEST)
    commits = [await team.commit(files, f"Step {step}") for step, files in enumerate(history)]
    recipe = await team.recipe(gate="sh run.sh")
    red = await run_gate(team.workspace, recipe, commits[-1])
    culprit = await find_culprit(team.workspace, recipe, red)
    return culprit and culprit.subject


RUNS, CANNOT_RUN = {"run.sh": "python3 -m unittest\n"}, {"run.sh": "no-such-runner\n"}
BROKEN = {SOURCE: edited(UNITTEST, BREAK)[SOURCE]}


async def test_bisecting_finds_a_buried_culprit_past_commits_that_cannot_run(tmp_path):
    history = [RUNS, {"a": "1"}, BROKEN, {"a": "2"}, {"a": "3"}, CANNOT_RUN, {"a": "4"}, RUNS, {"a": "5"}]
    assert await culprit_after(tmp_path, history) == "Step 2"


async def test_bisecting_blames_nobody_when_a_commit_that_cannot_run_might_be_the_one(tmp_path):
    assert await culprit_after(tmp_path, [RUNS, CANNOT_RUN | BROKEN, RUNS]) is None


async def test_a_slow_gate_is_bisected_by_its_failing_tests_and_run_whole_only_at_the_ends(
    tmp_path, monkeypatch
):
    monkeypatch.setattr("agents.proof.bisect.SLOW_GATE", 0)
    assert await culprit_after(tmp_path, [RUNS, {"a": "1"}, BROKEN, {"a": "2"}, {"a": "3"}]) == "Step 2"
    assert len(list(tmp_path.glob("**/gates/*.json"))) == 2


async def test_a_red_gate_names_the_command_that_failed_even_if_that_was_the_build(tmp_path):
    team = Team(tmp_path, {"a": "1"})
    for build, failed in (("true", "test -f b"), ("test -f c", "test -f c")):
        recipe = await team.recipe(gate="true && test -f b", compile=build)
        assert (await run_gate(team.workspace, recipe, await team.head())).failed_commands == (failed,)
