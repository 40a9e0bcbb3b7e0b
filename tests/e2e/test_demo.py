import os
import shutil

from tests.support.model import ScriptedModel, edit, finish, write
from tests.support.patchroom import cli

SPLIT_TEST = """import unittest

from till.split import split


class SplitTest(unittest.TestCase):
    def test_no_cent_is_lost(self):
        self.assertEqual(sum(split(1000, 3)), 1000)
"""


def test_the_keyless_demo_mends_the_sample_even_without_bubblewrap(tmp_path):
    programs = tmp_path / "bin"
    programs.mkdir()
    for folder in ("/usr/bin", "/bin"):
        for name in set(os.listdir(folder)) - {"bwrap", *os.listdir(programs)}:  # noqa: PTH208
            (programs / name).symlink_to(f"{folder}/{name}")
    assert shutil.which("bwrap", path=programs) is None
    shown = cli(
        "demo", "--home", tmp_path / "home", input="approve\n", env={"PATH": str(programs), "COLUMNS": "300"}
    )
    assert shown.returncode == 0, shown.stdout + shown.stderr
    assert "this demo has no sandbox" in shown.stdout
    assert "“Simplify the tax sum”" in shown.stdout
    assert "till-1 is merged" in shown.stdout
    assert not (tmp_path / "home").exists()


def test_with_a_model_the_demo_also_fixes_a_described_bug(tmp_path):
    shares = "[cents // people + (n < cents % people) for n in range(people)]"
    with ScriptedModel() as model:
        model.script(
            "fixer",
            [edit("till/money.py", "cents * percent", "(cents * percent + 50)"), finish()],
            [
                edit("till/split.py", "[cents // people] * people", shares),
                write("tests/test_split.py", SPLIT_TEST),
                finish(),
            ],
        )
        (tmp_path / "patchroom.yaml").write_text(f"model: openai:scripted\nmodel_base_url: {model.url}\n")
        shown = cli("demo", "--yes", "--home", tmp_path, env=os.environ | {"COLUMNS": "300"})
    assert shown.returncode == 0, shown.stdout + shown.stderr
    assert "till-2 is proven" in shown.stdout
    assert "till-2 is merged" in shown.stdout
