"""Python: pip, uv and Poetry; pytest and unittest; ruff."""

import re
import shlex
from posixpath import dirname, join, normpath

from agents.workspace.detection.project import Plan, Project, strings, table

TEST_FILE = r"(.*/)?(tests?|test_[^/]*|[^/]*_test)\.py"
REQUIREMENTS = r"([^/]+/)?([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)"

_INPUTS = (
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
_NATIVE = (
    "*.c",
    "*.cc",
    "*.cpp",
    "*.h",
    "*.hpp",
    "*.pyx",
    "*.pxd",
    "*.rs",
    "*.f90",
    "Cargo.*",
    "meson.build",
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
_INSTALL = "uv pip install"


def detect(project: Project) -> Plan | None:
    file = project.first("pyproject.toml", "setup.py", "setup.cfg") or "".join(
        _requirement_files(project)[:1]
    )
    tests = project.matching(TEST_FILE)
    if not (file or tests or project.calls(r"pytest|pip3?|ruff|uv|poetry")):
        return None
    plan = Plan(file or "".join(tests[:1]), inputs=list(_INPUTS))
    tools = _gate(project, plan, tests)
    steps = _install(project, plan)
    if tools:
        # A version that the project has already installed is left as it is.
        steps.append(f"{_INSTALL} {shlex.join(tools)}")
    plan.setup = " && ".join(steps)
    plan.before_setup.append('uv venv --quiet "$VIRTUAL_ENV" || uv venv --quiet --no-config "$VIRTUAL_ENV"')
    if project.calls(r"pip3?|make|\S+\.sh"):
        plan.before_setup.append(f"{_INSTALL} --quiet pip")
    if "poetry install" in plan.setup or project.calls("poetry"):
        plan.before_setup.append("uv tool install --quiet poetry")
    if project.setup and tools and not project.gate:
        plan.after_setup.append(steps[-1])
    plan.after_setup.append('python -I "$PATCHROOM_SCRIPTS/editable.py"')
    if "pytest" in tools:
        plan.warm_up = "python -m pytest --collect-only -q -p no:cacheprovider"
    return plan


def _gate(project: Project, plan: Plan, tests: list[str]) -> list[str]:
    """Fills in the gate and the autofixers, and returns the tools that they need."""
    settings = "\n".join(map(project.text, _PYTEST_SETTINGS))
    sample = "\n".join(map(project.text, tests))
    signs = [path for path in (*_PYTEST_SETTINGS, "setup.py") if "pytest" in path + project.text(path)]
    signs += [path for path in project.matching(REQUIREMENTS) if "pytest" in project.text(path)]
    signs = [path for path in signs if path in project.paths] + project.matching(r"(.*/)?conftest\.py")
    signs += [path for path in tests if _PYTEST_STYLE.search(project.text(path))]
    on_path = (
        ""
        if _is_package(project) or not project.matching(r"src/.*\.py")
        else "PYTHONPATH=src${PYTHONPATH:+:$PYTHONPATH} "
    )
    tools = []
    if signs and (tests or "python_files" in settings):
        plan.gate, plan.gate_file = f"{on_path}python -m pytest", signs[0]
        if (
            tests
            and all(re.fullmatch(r"(.*/)?tests?\.py", path) for path in tests)
            and "python_files" not in settings
        ):
            plan.gate += " " + shlex.join(tests)
    elif "tests/runtests.py" in project.paths:
        plan.gate, plan.gate_file = "python tests/runtests.py", "tests/runtests.py"
    elif tests and "manage.py" in project.paths:
        plan.gate, plan.gate_file = "python manage.py test", "manage.py"
    elif tests:
        plan.gate, plan.gate_file = f"{on_path}python -m unittest discover{_start(project, tests)}", tests[0]
    if project.calls("pytest") or ("pytest" in plan.gate and not re.search(r"\bunittest\b", project.gate)):
        tools += ["pytest", *(name for sign, name in _PLUGINS.items() if re.search(sign, settings + sample))]
    pyproject = project.data("pyproject.toml")
    ruff = project.first("ruff.toml", ".ruff.toml") or (
        "pyproject.toml" if "ruff" in table(pyproject, "tool") else ""
    )
    hooks = project.text(".pre-commit-config.yaml")
    if ruff or project.calls("ruff"):
        # Each release of ruff finds new faults, so the project's own choice matters.
        pinned = re.search(
            r"ruff-pre-commit\S*\s+rev:\s*(?:\w{40}\s*#\s*frozen:\s*)?['\"]?v(\d+\.\d+\.\d+)", hooks
        )
        locked = project.first("uv.lock", "poetry.lock") and re.search(
            r"[\"'\n]ruff\s*[\"'=>~]", project.text("pyproject.toml")
        )
        tools.append(f"ruff=={pinned[1]}" if pinned and not locked else "ruff")
    if ruff:
        plan.gate = " && ".join(filter(None, [plan.gate, "ruff check --no-fix ."]))
        plan.gate_file = plan.gate_file or ruff
        plan.autofixers += ["ruff check --fix .", "ruff format ."]
    if project.calls("black"):
        tools.append("black")
        plan.autofixers.append("black .")
    return tools


def _start(project: Project, tests: list[str]) -> str:
    """unittest looks only in packages, and only for test*.py."""
    folders = [tests[0].rsplit("/", depth)[0] for depth in range(1, tests[0].count("/") + 1)]
    start = next((folder for folder in folders if f"{folder}/__init__.py" not in project.paths), "")
    pattern = "" if any(path.rpartition("/")[2].startswith("test") for path in tests) else " -p '*_test.py'"
    return (f" -s {shlex.quote(start)}" if start else "") + pattern


def _is_package(project: Project) -> bool:
    pyproject = project.data("pyproject.toml")
    if "setup.py" in project.paths or "build-system" in pyproject:
        return table(pyproject, "tool", "poetry").get("package-mode", True) is not False
    # Without a build system, `[project]` is often that of an application, which setuptools cannot lay out.
    return "project" in pyproject and bool(
        project.matching(r"src/[^/]+/__init__\.py") or table(pyproject, "tool", "setuptools")
    )


def _for_tests(names: object) -> list[str]:
    """Of extras or groups, those that are for tests; failing that, those for development."""
    names = list(names) if isinstance(names, dict | list) else []
    chosen = [name for name in names if re.fullmatch(r"(unit-?)?test(s|ing)?", name)]
    return chosen or [name for name in names if name in ("dev", "develop", "development")]


def _requirement_files(project: Project) -> list[str]:
    found = [path for path in project.matching(REQUIREMENTS) if path.endswith(".txt")]
    found = [path for path in found if re.fullmatch(r"|tests?|requirements", dirname(path))]
    main = [path for path in found if re.fullmatch(r"requirements(/(base|common|main))?\.txt", path)]
    for_tests = [path for path in found if re.search(r"(^|[/_.-])test(s|ing)?[/_.-]", path)]
    return main + (
        for_tests or [path for path in found if re.search(r"(^|[/_.-])dev(elop(ment)?)?[_.-]", path)]
    )


def _install(project: Project, plan: Plan) -> list[str]:
    pyproject = project.data("pyproject.toml")
    poetry = table(pyproject, "tool", "poetry")
    legacy = project.text("setup.py").partition("extras_require")[2]
    legacy += project.text("setup.cfg").partition("extras_require]")[2].partition("\n[")[0]
    extras = _for_tests(
        table(pyproject, "project", "optional-dependencies")
        or table(poetry, "extras")
        or list(dict.fromkeys(re.findall(r"(?m)(?:^|[\"'(\s])(\w+)[\"']?\s*[:=]", legacy)))
    )
    groups = _for_tests(table(pyproject, "dependency-groups"))
    if "uv.lock" in project.paths:
        plan.file = "uv.lock"
        members = ["--all-packages"] if table(pyproject, "tool", "uv", "workspace") else []
        words = [*members, *(f"--extra={name}" for name in extras), *(f"--group={name}" for name in groups)]
        steps = [shlex.join(["uv", "sync", "--frozen", *words])]
    elif poetry or "poetry.lock" in project.paths:
        plan.file = project.first("poetry.lock") or plan.file
        groups = _for_tests(table(poetry, "group")) or groups
        words = [*(f"--extras={name}" for name in extras), *(f"--with={name}" for name in groups)]
        steps = [shlex.join(["poetry", "install", "--no-interaction", *words])]
    else:
        words = _pip_arguments(project, plan, extras, groups)
        steps = [f"{_INSTALL} {shlex.join(words)}"] if words else []
    return steps + _native(project, plan)


def _pip_arguments(project: Project, plan: Plan, extras: list[str], groups: list[str]) -> list[str]:
    pyproject = project.data("pyproject.toml")
    words = []
    if _is_package(project):
        words += ["-e", f".[{','.join(extras)}]" if extras else "."]
    elif table(pyproject, "project").get("dependencies") or extras:
        words += ["-r", "pyproject.toml", *(f"--extra={name}" for name in extras)]
    words += [f"--group={name}" for name in groups]
    files = _requirement_files(project)
    for path in files:
        words += ["-r", path]
        included = re.findall(r"(?m)^-[rc]\s*(\S+)", project.text(path))
        plan.inputs += ["/" + normpath(join(dirname(path), other)) for other in included]
    if words and not (extras or groups or any("test" in path or "dev" in path for path in files)):
        words += _runner_dependencies(project, plan)
    return words


def _runner_dependencies(project: Project, plan: Plan) -> list[str]:
    """What tox or Hatch would install, for a project that lists its tests' needs nowhere else."""
    environments = table(project.data("pyproject.toml"), "tool", "hatch", "envs")
    listed = [
        line
        for name in ("default", "test", "hatch-test")
        for key in ("dependencies", "extra-dependencies")
        for line in strings(table(environments, name).get(key))
    ]
    section = re.search(r"(?ms)^\[testenv\]\s*$(.*?)(?=^\[|\Z)", project.text("tox.ini"))
    if section and (deps := re.search(r"(?m)^deps\s*=(.*(\n[ \t]+.*)*)", section[1])):
        plan.inputs.append("/tox.ini")
        listed += [line.partition("#")[0].strip() for line in deps[1].split("\n")]
    return [line for line in listed if re.fullmatch(r"\w[\w.\[\],<>=!~* -]*", line)]


def _native(project: Project, plan: Plan) -> list[str]:
    """Arranges for extension modules to be rebuilt, and returns the steps that this adds to set-up."""
    if not _is_package(project) or not project.matching(r"(?!tests?/|docs?/).*\.(c|cc|cpp|pyx|rs|f90)"):
        return []
    system = table(project.data("pyproject.toml"), "build-system")
    if re.search(r"ext_modules|cffi_modules", project.text("setup.py")):
        plan.compile = "python setup.py --quiet build_ext --inplace"
        install = f"{_INSTALL} {shlex.join(strings(system.get('requires')) or ['setuptools'])}"
        plan.after_setup.append(install)
    else:
        plan.sources_are_inputs = True
        plan.inputs += [*_NATIVE, "CMakeLists.txt"]
        if system.get("build-backend") == "mesonpy":
            # Its editable install runs the build tools again at each import.
            tools = shlex.join([*strings(system.get("requires")), "ninja"])
            return [f"{_INSTALL} {tools}", f"{_INSTALL} --no-build-isolation --no-deps --reinstall -e ."]
    return []
