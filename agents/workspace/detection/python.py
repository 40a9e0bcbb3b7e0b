"""Python: pytest and unittest, ruff, and the virtual environment that they run in."""

import re
import shlex

from agents.workspace.detection.project import Plan, Project, table
from agents.workspace.detection.python_packages import (
    INSTALL,
    REQUIREMENTS,
    install_steps,
    is_package,
    requirement_files,
)

TEST_FILE = r"(.*/)?(tests?|test_[^/]*|[^/]*_test)\.py"

INPUTS = (
    *("pyproject.toml", "setup.py", "setup.cfg", "uv.lock", "uv.toml", "poetry.lock", "poetry.toml"),
    *(
        "/.python-version",
        "*requirements*.txt",
        "*requirements*.in",
        "*constraints*.txt",
        "*/requirements/*.txt",
    ),
    "hatch_build.py",
)
_PYTEST_SETTINGS = ("pytest.ini", ".pytest.ini", "pytest.toml", "pyproject.toml", "tox.ini", "setup.cfg")
_PLUGINS = {
    r"--cov\b": "pytest-cov",
    r"\basyncio_mode\b|mark\.asyncio\b": "pytest-asyncio",
    r"--numprocesses|addopts.*[ \"']-n\b": "pytest-xdist",
    r"\(mocker\b|, mocker\b": "pytest-mock",
    r"(from|import) hypothesis\b": "hypothesis",
}
_PYTEST_STYLE = re.compile(r"^(async )?def test|^(import|from) pytest\b|^class Test\w*(\(\))?:", re.MULTILINE)
_RUFF_SETTINGS = ("ruff.toml", ".ruff.toml")
_HOOKS = ".pre-commit-config.yaml"
_VENV = 'uv venv --quiet "$VIRTUAL_ENV"'
_WITH_SRC = "PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH} python"


def detect(project: Project) -> Plan | None:
    file = project.first("pyproject.toml", "setup.py", "setup.cfg")
    tests = project.matching(TEST_FILE)
    files = [name for name in (file, *requirement_files(project), *tests) if name]
    if not (files or project.first(*_RUFF_SETTINGS) or project.calls(r"pytest|pip3?|ruff|uv|poetry")):
        return None
    plan = Plan(files[0] if files else "", "python3?|pytest|ruff|uv|poetry", (".py",), inputs=list(INPUTS))
    tools = [*_tests(project, plan, tests), *_linters(project, plan)]
    steps = install_steps(project, plan)
    # In a step of their own, so that a version that the project has pinned is left as it is.
    if missing := [tool for tool in tools if tool not in " ".join(steps).split()]:
        steps.append(f"{INSTALL} {shlex.join(missing)}")
    plan.setup = " && ".join(steps)
    plan.before_setup.append(f"{_VENV} || {_VENV} --no-config")
    if project.calls(r"pip3?") or (project.setup and re.search(r"\bmake\b|\.sh\b", project.setup)):
        plan.before_setup.append(f"{INSTALL} --quiet pip")
    if project.calls("poetry") or (not project.setup and "poetry install" in plan.setup):
        plan.before_setup.append("uv tool install --quiet poetry")
    if project.setup and tools:
        # A person's set-up may have put them elsewhere, and `egress` may leave out the index.
        plan.after_setup.append(f"{INSTALL} {shlex.join(tools)} || true")
    plan.after_setup.append('python -I "$PATCHROOM_SCRIPTS/editable.py"')
    if "pytest" in tools:
        plan.warm_up.append("timeout 120 python -m pytest --collect-only -q -p no:cacheprovider")
    elif "unittest discover" in plan.gate:
        plan.warm_up.append(f"timeout 120 env {plan.gate.partition(' && ')[0]} -k no-test-has-this-name")
    return plan


def _tests(project: Project, plan: Plan, tests: list[str]) -> list[str]:
    """Fills in the gate, and returns the tools that it needs."""
    settings = "\n".join(map(project.text, _PYTEST_SETTINGS))
    declaring = [*_PYTEST_SETTINGS, "setup.py", *project.matching(REQUIREMENTS)]
    signs = [path for path in declaring if path in project.paths and "pytest" in path + project.text(path)]
    signs += project.matching(r"(.*/)?conftest\.py")
    signs += [path for path in tests if _PYTEST_STYLE.search(project.text(path))]
    python = "python" if is_package(project) or not project.matching(r"src/.*\.py") else _WITH_SRC
    if "tests/runtests.py" in project.paths and not project.first("conftest.py", "tests/conftest.py"):
        plan.gate, plan.gate_file = "python tests/runtests.py", "tests/runtests.py"
    elif signs and (tests or "python_files" in settings):
        plan.gate, plan.gate_file = f"{python} -m pytest", signs[0]
        if "python_files" not in settings and all(re.fullmatch(r"(.*/)?tests?\.py", t) for t in tests):
            plan.gate += " " + shlex.join(tests)
    elif tests and "manage.py" in project.paths:
        plan.gate, plan.gate_file = "python manage.py test", "manage.py"
    elif tests:
        plan.gate, plan.gate_file = f"{python} -m unittest discover{_start(project, tests)}", tests[0]
    if not project.calls("pytest") and ("pytest" not in plan.gate or project.calls("unittest")):
        return []
    seen = "\n".join([settings, project.gate, *map(project.text, tests)])
    return ["pytest", *(name for sign, name in _PLUGINS.items() if re.search(sign, seen))]


def _linters(project: Project, plan: Plan) -> list[str]:
    """Adds to the gate and the autofixers, and returns the tools that they need."""
    tools = []
    in_pyproject = "ruff" in table(project.data("pyproject.toml"), "tool")
    settings = project.first(*_RUFF_SETTINGS) or ("pyproject.toml" if in_pyproject else "")
    # A submodule is another project's code, which no commit here can mend.
    own = shlex.join([".", *(f"--extend-exclude={path}" for path in project.submodules)])
    if settings:
        plan.gate = " && ".join(filter(None, [plan.gate, f"ruff check --no-fix {own}"]))
        plan.gate_file = plan.gate_file or settings
    if settings or project.calls("ruff"):
        tools.append(_ruff_release(project, settings))
        plan.autofixers.append("ruff check --fix .")
        uses = [project.gate, *map(project.text, (settings, _HOOKS, "Makefile", "tox.ini"))]
        if re.search(r"ruff[ .-]format|\[format\]", "\n".join(uses)):
            plan.autofixers.append("ruff format .")
    if project.calls("black"):
        tools.append("black")
        plan.autofixers.append("black .")
    return tools


def _ruff_release(project: Project, settings: str) -> str:
    """Each release finds new faults, so the wrong one would turn a green project red."""
    declared = "\n".join(map(project.text, ["pyproject.toml", *project.matching(REQUIREMENTS)]))
    locked = project.first("uv.lock", "poetry.lock") and re.search(r"(?m)[\"']ruff[\"']|^ruff\s*=", declared)
    if locked or re.search(r"\bruff\s*([<=>~]=|<|=\s*[\"'{])", declared):
        return "ruff"
    hook = r"ruff-pre-commit\S*\s+rev:\s*(?:\w{40}\s*#\s*frozen:\s*)?['\"]?v(\d+\.\d+\.\d+)"
    if pinned := re.search(hook, project.text(_HOOKS)):
        return f"ruff=={pinned[1]}"
    # 0.16 turned on many more rules for those who select none.
    chooses = re.search(r"(?m)^\s*(lint\.)?(select|required-version)\s*=", project.text(settings))
    return "ruff" if chooses else "ruff<0.16"


def _start(project: Project, tests: list[str]) -> str:
    """unittest looks only in packages, and only for test*.py."""
    folders = [tests[0].rsplit("/", depth)[0] for depth in range(1, tests[0].count("/") + 1)]
    start = next((folder for folder in folders if f"{folder}/__init__.py" not in project.paths), "")
    pattern = "" if any(path.rpartition("/")[2].startswith("test") for path in tests) else " -p '*_test.py'"
    return (f" -s {shlex.quote(start)}" if start else "") + pattern
