"""What a Python project needs installed: by pip's files, uv's or Poetry's."""

import re
import shlex
from posixpath import dirname, join, normpath

from agents.workspace.detection.project import Plan, Project, strings, table

REQUIREMENTS = r"([^/]+/)?([^/]*requirements[^/]*|requirements/[^/]+)\.(txt|in)"
INSTALL = "uv pip install"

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


def is_package(project: Project) -> bool:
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


def requirement_files(project: Project) -> list[str]:
    found = [path for path in project.matching(REQUIREMENTS) if path.endswith(".txt")]
    found = [path for path in found if re.fullmatch(r"|tests?|requirements", dirname(path))]
    main = [path for path in found if re.fullmatch(r"requirements(/(base|common|main))?\.txt", path)]
    for_tests = [path for path in found if re.search(r"(^|[/_.-])test(s|ing)?[/_.-]", path)]
    return main + (
        for_tests or [path for path in found if re.search(r"(^|[/_.-])dev(elop(ment)?)?[_.-]", path)]
    )


def install_steps(project: Project, plan: Plan) -> list[str]:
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
        steps = [f"{INSTALL} {shlex.join(words)}"] if words else []
    return steps + _native(project, plan)


def _pip_arguments(project: Project, plan: Plan, extras: list[str], groups: list[str]) -> list[str]:
    pyproject = project.data("pyproject.toml")
    words = []
    if is_package(project):
        words += ["-e", f".[{','.join(extras)}]" if extras else "."]
    elif table(pyproject, "project").get("dependencies") or extras:
        words += ["-r", "pyproject.toml", *(f"--extra={name}" for name in extras)]
    words += [f"--group={name}" for name in groups]
    files = requirement_files(project)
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
    if not is_package(project) or not project.matching(r"(?!tests?/|docs?/).*\.(c|cc|cpp|pyx|rs|f90)"):
        return []
    system = table(project.data("pyproject.toml"), "build-system")
    if re.search(r"ext_modules|cffi_modules", project.text("setup.py")):
        plan.compile = "python setup.py --quiet build_ext --inplace"
        install = f"{INSTALL} {shlex.join(strings(system.get('requires')) or ['setuptools'])}"
        plan.after_setup.append(install)
    else:
        plan.sources_are_inputs = True
        plan.inputs += [*_NATIVE, "CMakeLists.txt"]
        if system.get("build-backend") == "mesonpy":
            # Its editable install runs the build tools again at each import.
            tools = shlex.join([*strings(system.get("requires")), "ninja"])
            return [f"{INSTALL} {tools}", f"{INSTALL} --no-build-isolation --no-deps --reinstall -e ."]
    return []
