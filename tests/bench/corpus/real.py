"""Fixes of real bugs in four released libraries, each with a regression test."""
# ruff: noqa: E501

from agents.proof.prove import prove
from agents.workspace.workspace import Workspace
from config.build import Build
from tests.bench.corpus.projects import append, swap
from tests.bench.real_bugs_data import load_bugs, release_repo

# For each package: the edit of its faulty file, and the test file that gets the bug's check.
FIXES = {
    "more-itertools": (
        swap(
            "    def __reversed__(self):\n        return iter(\n            numeric_range(",
            "    def __reversed__(self):\n        if not self:\n            return iter(())\n        return iter(\n            numeric_range(",
        ),
        "tests/test_more.py",
    ),
    "humanize": (
        swap(
            "    exp = int(min(log(abs_bytes, base), len(suffix)))\n",
            "    exp = int(min(log(abs_bytes, base), len(suffix)))\n    if exp < len(suffix) and round(abs_bytes / base**exp, 1) >= base:\n        exp += 1\n",
        ),
        "tests/test_filesize.py",
    ),
    "tabulate": (
        swap(
            "    if maxheadercolwidths is not None:\n        num_cols = len(list_of_lists[0])",
            "    if maxheadercolwidths is not None:\n        num_cols = len(list_of_lists[0]) if list_of_lists else len(headers)",
        ),
        "test/test_regression.py",
    ),
    "sqlparse": (
        swap(
            "        dot_idx, _ = self.token_next_by(m=(T.Punctuation, '.'))\n        return self._get_first_name(dot_idx, real_name=True)",
            "        dots = [i for i, t in enumerate(self.tokens)\n                if t.match(T.Punctuation, '.')]\n        return self._get_first_name(dots[-1] if dots else None, real_name=True)",
        ),
        "tests/test_regressions.py",
    ),
}


def regression_test(check, as_a_class):
    indent = " " * (8 if as_a_class else 4)
    head = (
        "class RegressionTests(TestCase):\n    def test_bug(self):"
        if as_a_class
        else "def test_reported_bug():"
    )
    return f"\n\n{head}\n" + "".join(
        f"{indent}{line}\n" for line in check.replace("\n", "\n\n", 1).split("\n")
    ).replace(f"{indent}\n", "\n")


async def real_proofs(data, folder):
    for bug in load_bugs(data):
        workspace = Workspace(folder / bug["package"])
        repository = workspace.repository
        await repository.fetch(str(release_repo(bug["package"], bug["version"], folder / "releases")))
        base = await repository.resolve("HEAD")
        fix, tests = FIXES[bug["package"]]
        test = append(regression_test(bug["check"], as_a_class=bug["package"] == "more-itertools"))
        edits = {bug["faulty_file"]: fix, tests: test}
        files = {
            path: edit((await repository.read(base, path)).decode()).encode() for path, edit in edits.items()
        }
        head = await repository.amend(base, files, "Fix the reported bug")
        yield bug["package"], await prove(workspace, await workspace.recipe(base, Build()), base, head)
