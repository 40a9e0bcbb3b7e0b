import json

import pytest
import typer
from typer.testing import CliRunner

from bot.cli.check import check
from config.problem import Problem
from tests.bench.corpus.projects import BREAK, FIX, TESTS, UNIT_RED, UNITTEST, edited, swap
from tests.support.repos import commit, git, make_repo


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "my shop", UNITTEST)


@pytest.fixture
def checking(repo, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    app = typer.Typer()
    app.command()(check)

    def run(*changes, meanwhile=None, options=("--json",)):
        git(repo, "switch", "--quiet", "-c", "fix")
        if changes:
            commit(repo, edited(UNITTEST, *changes))
        git(repo, "switch", "--quiet", "main")
        if meanwhile:
            commit(repo, meanwhile)
        refs = ["--base", "main", "--head", "fix", "--home", str(tmp_path / "home")]
        return CliRunner().invoke(app, [str(repo), *refs, *options], catch_exceptions=False)

    return run


def test_a_proven_branch_exits_with_0_and_prints_only_json(checking, tmp_path):
    result = checking(FIX, UNIT_RED)
    proof = json.loads(result.stdout)
    assert (result.exit_code, proof["verdict"]) == (0, "proven")
    assert proof["fixed_tests"] == [f"{TESTS}::TextTest::test_rollover"]
    assert not (tmp_path / "home").exists()


def test_a_suspect_branch_exits_with_1_and_shows_the_place(checking):
    result = checking({TESTS: swap("places=3", "places=0")}, options=())
    assert result.exit_code == 1
    assert result.stdout.startswith(f"suspect: {TESTS}:17: ")
    assert "  + self.assertAlmostEqual(mean([1, 2, 4]), 2.3333, places=0)" in result.stdout


def test_a_diverged_branch_is_proved_as_it_would_be_merged(checking, repo):
    relies_on_the_fault = UNITTEST[TESTS].replace('size(5), "5.0 B"', 'size(999999), "1000.0 kB"')
    proof = json.loads(checking(FIX, meanwhile={TESTS: relies_on_the_fault}).stdout)
    assert (proof["verdict"], proof["head"]) == ("failed", git(repo, "rev-parse", "fix"))
    assert "diverged" in proof["reason"]


def test_a_gate_that_cannot_start_exits_with_2_and_names_the_option(checking):
    result = checking(BREAK, options=("--gate", "no-such-runner"))
    assert result.exit_code == 2
    assert "`--setup COMMAND`" in result.stdout


@pytest.mark.parametrize(("settings", "verdict"), [("sandbox: none\n", "passed"), ("", "blocked")])
def test_the_gate_sees_this_machine_only_if_the_settings_say_so(checking, tmp_path, settings, verdict):
    (tmp_path / "home").mkdir()
    (tmp_path / "home/patchroom.yaml").write_text(settings)
    result = checking(FIX, options=("--json", "--gate", f"test -d '{tmp_path}/home'"))
    assert json.loads(result.stdout)["verdict"] == verdict


def test_a_branch_with_nothing_new_is_refused(checking):
    with pytest.raises(Problem, match="no change to prove"):
        checking()


def test_a_conflict_is_refused_with_the_remedy(checking):
    with pytest.raises(Problem, match=r"conflict in README\.md\. Merge main into fix"):
        checking({"README.md": "Ours\n"}, meanwhile={"README.md": "Theirs\n"})
