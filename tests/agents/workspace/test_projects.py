"""Real kinds of project, from their files alone to a proven fix."""

import json

from agents.proof.observe import observe
from agents.proof.prove import prove
from agents.proof.results import Verdict
from tests.support.workspaces import Team


async def prove_fix(tmp_path, files, fix, **build):
    team = Team(tmp_path, files)
    base, recipe = await team.head(), await team.recipe(**build)
    head = await team.commit(fix)
    proof = await prove(team.workspace, recipe, base, head, thorough=False)
    assert proof.verdict is Verdict.PROVEN, f"{proof.reason}\n{proof.output}"
    assert len(list((team.workspace.root / "environments").glob("*/"))) <= 1
    return proof


async def test_a_src_layout_package_with_a_generated_version_file(tmp_path):
    pyproject = """
        [build-system]
        requires = ["hatchling", "hatch-vcs"]
        build-backend = "hatchling.build"
        [project]
        name = "shop"
        dynamic = ["version"]
        [dependency-groups]
        test = ["pytest"]
        [tool.hatch]
        version.source = "vcs"
        build.hooks.vcs.version-file = "src/shop/_version.py"
    """
    module = "from shop._version import version\n\ndef total(prices):\n    return sum({})\n"
    files = {
        "pyproject.toml": pyproject,
        ".gitignore": "_version.py\n",
        "src/shop/__init__.py": module.format("prices[1:]"),
        "tests/test_version.py": "import shop\n\ndef test_version():\n    assert shop.version\n",
    }
    fix = {
        "src/shop/__init__.py": module.format("prices"),
        "tests/test_total.py": "import shop\n\ndef test_total():\n    assert shop.total([1, 2]) == 3\n",
    }
    proof = await prove_fix(tmp_path, files, fix)
    assert proof.fixed_tests == ("tests/test_total.py::test_total",)


async def test_a_project_that_pins_pytest_7(tmp_path):
    files = {
        "requirements.txt": "pytest==7.4.4",
        "a.py": "A = 1",
        "test_a.py": "from a import A\ndef test_a(): assert A",
    }
    team = Team(tmp_path, files)
    seen = await observe(team.workspace, await team.recipe(), await team.head())
    assert (seen.state, seen.unfinished, [*seen.tests]) == ("green", (), ["test_a.py::test_a"])


async def test_a_pnpm_workspace_with_the_fix_in_one_package_and_the_test_in_another(tmp_path):
    module = "const isNumber = require('is-number')\nexports.add = (a, b) => isNumber(a) && a {} b\n"
    test = "require('node:test')('adds', () => require('assert').equal(require('sums').add(2, 3), 5))\n"
    app = {"name": "app", "dependencies": {"sums": "workspace:*"}, "scripts": {"test": "node --test"}}
    files = {
        "package.json": '{"private": true}',
        "pnpm-workspace.yaml": "packages: ['packages/*']\n",
        "packages/sums/package.json": json.dumps({"name": "sums", "dependencies": {"is-number": "7.0.0"}}),
        "packages/sums/index.js": module.format("-"),
        "packages/app/package.json": json.dumps(app),
        "packages/app/add.test.js": test,
    }
    await prove_fix(tmp_path, files, {"packages/sums/index.js": module.format("+")})


async def test_a_cargo_crate(tmp_path):
    source = "pub fn add(a: i32, b: i32) -> i32 {{\n    a {} b\n}}\n"
    files = {
        "Cargo.toml": '[package]\nname = "sums"\nversion = "0.1.0"\nedition = "2021"\n',
        "src/lib.rs": source.format("-"),
        "tests/add.rs": "#[test]\nfn adds() {\n    assert_eq!(sums::add(2, 3), 5);\n}\n",
    }
    await prove_fix(tmp_path, files, {"src/lib.rs": source.format("+")})


async def test_a_project_whose_tests_need_postgres(tmp_path):
    test = """
import os, subprocess, unittest
import orders

class Orders(unittest.TestCase):
    def test_total(self):
        sql = "create table orders as select generate_series(1, 3) price; " + orders.TOTAL
        answer = subprocess.check_output(["psql", os.environ["DATABASE_URL"], "-qtAc", sql], text=True)
        self.assertEqual(answer.strip(), "6")
"""
    postgres = {
        "command": 'initdb -N -U postgres "$SERVICE_DIR" && postgres -F -D "$SERVICE_DIR" -k "$SERVICE_DIR"',
        "ready": "pg_isready -h localhost",
    }
    proof = await prove_fix(
        tmp_path,
        {"orders.py": 'TOTAL = "select max(price) from orders"\n', "test_orders.py": test},
        {"orders.py": 'TOTAL = "select sum(price) from orders"\n'},
        services={"postgres": postgres},
        env={"DATABASE_URL": "postgresql://postgres@localhost/postgres"},
    )
    assert proof.per_test
