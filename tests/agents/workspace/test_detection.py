import json

import pytest

from tests.support.repos import git
from tests.support.workspaces import Team

UNITTEST = "import unittest\nclass T(unittest.TestCase):\n    def test_a(self): pass\n"
PYTEST = {"tests/test_a.py": "def test_a(): pass\n"}
PACKAGE = "[build-system]\n[project]\nname = 'a'\n"
INSTALL = "uv pip install"


def package(**keys):
    return {
        "package.json": json.dumps({"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}} | keys)
    }


@pytest.mark.parametrize(
    ("files", "setup", "gate"),
    [
        ({"README.md": ""}, "", ""),
        ({"test_a.py": UNITTEST}, "", "python -m unittest discover"),
        ({"tests/test_a.py": UNITTEST}, "", "python -m unittest discover -s tests"),
        ({"manage.py": "", "app/tests.py": UNITTEST}, "", "python manage.py test"),
        (PYTEST, f"{INSTALL} pytest", "python -m pytest"),
        (
            PYTEST
            | {
                "pyproject.toml": f"\ufeff{PACKAGE}[project.optional-dependencies]\r\ndocs = []\r\ntests = []"
            },
            f"{INSTALL} -e '.[tests]' && {INSTALL} pytest",
            "python -m pytest",
        ),
        (
            PYTEST
            | {
                "setup.py": "setup(extras_require={'docs': [], 'testing': []})",
                "pytest.ini": "addopts = --cov",
            },
            f"{INSTALL} -e '.[testing]' && {INSTALL} pytest pytest-cov",
            "python -m pytest",
        ),
        (
            PYTEST
            | dict.fromkeys(["requirements.txt", "requirements-dev.txt", "docs/requirements.txt"], "x"),
            f"{INSTALL} -r requirements.txt -r requirements-dev.txt && {INSTALL} pytest",
            "python -m pytest",
        ),
        (
            PYTEST
            | {"setup.py": "", "tox.ini": "[testenv]\ndeps =\n  pytest\n  mock>=4 # why\n  py27: six\n"},
            f"{INSTALL} -e . pytest 'mock>=4'",
            "python -m pytest",
        ),
        (
            PYTEST | {"pyproject.toml": f"{PACKAGE}[dependency-groups]\ntest = []", "uv.lock": ""},
            f"uv sync --frozen --group=test && {INSTALL} pytest",
            "python -m pytest",
        ),
        (
            PYTEST | {"pyproject.toml": "[tool.poetry.group.test.dependencies]", "poetry.lock": ""},
            f"poetry install --no-interaction --with=test && {INSTALL} pytest",
            "python -m pytest",
        ),
        (
            {"test_a.py": UNITTEST, "ruff.toml": "lint.select = ['F']"},
            f"{INSTALL} ruff",
            "python -m unittest discover && ruff check --no-fix .",
        ),
        (
            {"ruff.toml": "", ".pre-commit-config.yaml": "- repo: x/ruff-pre-commit\n  rev: v0.9.1"},
            f"{INSTALL} ruff==0.9.1",
            "ruff check --no-fix .",
        ),
        ({"pyproject.toml": "[tool.ruff]"}, f"{INSTALL} 'ruff<0.16'", "ruff check --no-fix ."),
        ({"pyproject.toml": "[broken", "package.json": "[1"}, "", ""),
        (package(devDependencies={}), "", "npm test"),
        (package(scripts={"test": "echo Error: no test specified"}), "npm install", ""),
        (package() | {"package-lock.json": "", "tools/test_x.py": UNITTEST}, "npm ci", "npm test"),
        (package() | {"pnpm-lock.yaml": "lockfileVersion: '9.0'"}, "pnpm install", "pnpm test"),
        (package() | {"yarn.lock": ""}, "yarn install", "yarn test"),
        (
            package(scripts={}, workspaces=["*"], packageManager="yarn@4.5.3")
            | {"a/package.json": package()["package.json"], "yarn.lock": ""},
            "yarn install",
            "yarn workspaces foreach --all --topological-dev run test",
        ),
        (
            package(scripts={"docs:build": "vitepress build docs"}, devDependencies={"vitepress": "1"}),
            "npm install",
            "npm run docs:build",
        ),
        (
            PYTEST | package(scripts={}) | {"setup.py": ""},
            f"{INSTALL} -e . && {INSTALL} pytest",
            "python -m pytest",
        ),
        (package() | {"go.mod": ""} | {f"{n}.go": "" for n in range(20)}, "go mod download", "go test ./..."),
        (
            package() | {"go.mod": "", "a.go": ""},
            "npm install && go mod download",
            "npm test && go test ./...",
        ),
        ({"Cargo.toml": "[workspace]"}, "cargo fetch", "cargo test --workspace --no-fail-fast"),
        ({"go.mod": "", "Makefile": "test:"}, "go mod download", "go test ./..."),
        ({"Makefile": "test := 1\nall check: a\n"}, "", "make check"),
    ],
)
async def test_set_up_and_gate_follow_from_the_files(tmp_path, files, setup, gate):
    recipe = await Team(tmp_path, files).recipe()
    assert (recipe.setup, recipe.gate) == (setup, gate)


async def test_ruff_leaves_a_submodule_alone(tmp_path):
    team = Team(tmp_path, {"ruff.toml": "", "vendor.py": ""})
    git(team.source, "update-index", "--add", "--cacheinfo", f"160000,{'a' * 40},test data")
    git(team.source, "commit", "-m", "Add a submodule")
    recipe = await team.recipe()
    assert recipe.gate == "ruff check --no-fix . '--extend-exclude=test data'"


async def test_a_workspace_is_built_from_its_top_if_only_that_has_a_build_script(tmp_path):
    top = package(workspaces=["*"], scripts={"test": "jest", "build": "tsc --build *"})
    team = Team(tmp_path, top | {"a/package.json": '{"main": "dist/index.js"}'})
    assert (await team.recipe()).compile == "npm run build"


async def test_what_a_person_says_wins_and_the_rest_names_its_file(tmp_path):
    team = Team(tmp_path, PYTEST | package() | {"setup.py": "", "package-lock.json": ""})
    recipe = await team.recipe(gate="npm run unit")
    assert (recipe.gate, recipe.setup, recipe.detected) == (
        "npm run unit",
        "npm ci",
        {"setup": "package-lock.json"},
    )
    recipe = await team.recipe(setup="none")
    assert (recipe.setup, recipe.before_setup) == ("", ())


async def test_a_gate_that_names_pytest_gets_it_after_a_persons_own_set_up(tmp_path):
    recipe = await Team(tmp_path, {"check.py": ""}).recipe(gate="pytest check.py", setup="pip install .")
    assert recipe.after_setup[0].startswith(f"{INSTALL} pytest")


async def test_a_gate_that_names_pytest_gets_it_installed(tmp_path):
    assert (
        await Team(tmp_path, {"check.py": ""}).recipe(gate="pytest check.py")
    ).setup == f"{INSTALL} pytest"


@pytest.mark.parametrize(
    ("files", "autofixers"),
    [
        ({"ruff.toml": ""}, ("ruff check --fix .",)),
        ({"pyproject.toml": "[tool.ruff.format]"}, ("ruff check --fix .", "ruff format .")),
        (package(devDependencies={"eslint": "9"}), ("eslint --fix .",)),
        (package(scripts={"lint:fix": "x"}, devDependencies={"eslint": "9"}), ("npm run lint:fix",)),
        ({"Makefile": "test:\nfmt:\n"}, ("make fmt",)),
    ],
)
async def test_autofixers_are_those_that_the_project_uses(tmp_path, files, autofixers):
    assert (await Team(tmp_path, files).recipe()).autofixers == autofixers


@pytest.mark.parametrize(
    ("files", "build", "compile_command"),
    [
        (package(main="dist/a.js", scripts={"build": "tsc"}), {}, "npm run build"),
        (package(main="a", scripts={"build": "tsc"}) | {"a.js": ""}, {}, ""),
        (package(main="dist/a.js", scripts={"build": "tsc"}), {"compile": "none"}, ""),
        ({"a": ""}, {"setup": "cd web && npm ci && npm run build"}, "cd web && npm run build"),
        ({"setup.py": "ext_modules", "a.c": ""}, {}, "python setup.py --quiet build_ext --inplace"),
    ],
)
async def test_a_build_runs_only_where_tests_need_its_output(tmp_path, files, build, compile_command):
    assert (await Team(tmp_path, files).recipe(**build)).compile == compile_command


@pytest.mark.parametrize(
    ("files", "build", "inputs"),
    [
        (package(), {}, [".npmrc", "a/package.json", "package-lock.json"]),
        ({"requirements.txt": "-r deps/base.txt"}, {}, ["deps/base.txt", "requirements/test.txt"]),
        ({"pyproject.toml": PACKAGE, "a.rs": ""}, {}, ["Cargo.lock", "a.rs"]),
        ({"bin/setup": "1"}, {"setup": "./bin/setup"}, ["bin/setup", "web/package.json"]),
    ],
)
async def test_only_set_ups_inputs_count_as_changes_to_it(tmp_path, files, build, inputs):
    team = Team(tmp_path, files)
    base, recipe = await team.head(), await team.recipe(**build)
    head = await team.commit(dict.fromkeys([*inputs, "a.py", "my-package.json", "requirements/a/b.md"], "2"))
    assert await team.workspace.setup_changes(recipe, base, head) == inputs
