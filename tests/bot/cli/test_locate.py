import json

import pytest
from typer.testing import CliRunner

from bot.cli.main import app
from config.problem import Problem


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/cart.py").write_text("def add_item(): pass\n")
    (tmp_path / "shop/list\x1b[2J.txt").write_text("item\n")
    monkeypatch.chdir(tmp_path)
    return lambda *words, **options: CliRunner().invoke(
        app, ["locate", *words], catch_exceptions=False, **options
    )


def test_json_lists_the_top_files_for_a_report_on_standard_input(run, tmp_path):
    result = run("shop", "-", "--top", "1", "--json", input=b"\xef\xbb\xbfadd_item() fails\r\n\xff")
    (hit,) = json.loads(result.stdout)
    assert (result.exit_code, hit["path"], hit["symbols"]) == (0, "cart.py", ["add_item"])
    assert {"score", "why"} < set(hit)
    assert len(list((tmp_path / "shop").iterdir())) == 2


def test_text_gives_the_place_and_the_reasons_without_control_characters(run):
    output = run("shop", "add_item", color=True).stdout
    assert output.startswith("cart.py:1  add_item\n    defines add_item\n")
    assert "list?[2J.txt:1" in output


def test_finding_nothing_exits_1(run):
    result = run("shop", "zebra", "--json")
    assert (result.exit_code, json.loads(result.stdout)) == (1, [])


@pytest.mark.parametrize(
    ("words", "message"), [(("nowhere", "cart"), "not a folder"), (("shop", " "), "empty")]
)
def test_bad_input_is_a_problem(run, words, message):
    with pytest.raises(Problem, match=message):
        run(*words)


def test_a_cache_that_cannot_be_written_names_the_remedy(run, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(Problem, match="XDG_CACHE_HOME"):
        run("shop", "cart")
