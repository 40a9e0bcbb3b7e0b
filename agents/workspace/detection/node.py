"""Node: npm, pnpm and Yarn, with workspaces; VitePress."""

import re
import shlex
from posixpath import dirname, join, normpath
from typing import Any

from agents.workspace.detection.project import Plan, Project, strings, table

MANIFEST = r"(?!(.*/)?node_modules/)(.*/)?package\.json"

_LOCKS = {"pnpm-lock.yaml": "pnpm", "pnpm-workspace.yaml": "pnpm", "yarn.lock": "yarn"}
_NPM_LOCKS = ("package-lock.json", "npm-shrinkwrap.json")
INPUTS = (
    *("package.json", ".npmrc", ".yarnrc*", ".pnpmfile.cjs", "*/patches/*.patch", "/.yarn/*", "*.prisma"),
    *_LOCKS,
    *_NPM_LOCKS,
)
_SOURCES = (".js", ".mjs", ".cjs", ".jsx", ".ts", ".tsx", ".vue", ".svelte")
_PNPM_FOR_LOCK = {"5": "7", "6": "8"}
_FIX_SCRIPTS = ("lint:fix", "lint-fix", "fix", "format", "fmt")
_DEPENDENCIES = ("dependencies", "devDependencies", "optionalDependencies")


def detect(project: Project) -> Plan | None:
    if "package.json" not in project.paths and not project.calls("pnpm|yarn"):
        return None
    package = project.data("package.json")
    scripts = table(package, "scripts")
    lock = project.first(*_LOCKS, *_NPM_LOCKS)
    plan = Plan(
        lock or "package.json",
        "node|np[mx]|pnpm|yarn",
        _SOURCES,
        gate_file="package.json",
        inputs=list(INPUTS),
    )
    manager, in_each = _package_manager(project, package, plan)
    members = {}
    if "workspaces" in package or "pnpm-workspace.yaml" in project.paths:
        members = {path: project.data(path) for path in project.matching(MANIFEST)[1:]}
    needs = {name for key in _DEPENDENCIES for name in table(package, key)}
    if not (needs or members or manager != "npm" or {"prepare", "postinstall"} & scripts.keys()):
        plan.setup = ""

    gates = []
    if _has_tests(package):
        gates.append(f"{manager} test")
    elif any(map(_has_tests, members.values())):
        gates.append(in_each.format("test"))
    if "vitepress" in needs:
        gates.append(_docs_build(project, manager, scripts))
    plan.gate = " && ".join(gates)

    packages = {"package.json": package, **members}
    unbuilt = [member for path, member in packages.items() if _is_unbuilt(project, path, member)]
    if unbuilt and "build" in scripts:
        plan.compile = f"{manager} run build"
    elif any("build" in table(member, "scripts") for member in unbuilt):
        plan.compile = in_each.format("build")
    elif "binding.gyp" in project.paths:
        plan.sources_are_inputs = True
        plan.inputs += ["binding.gyp", "*.c", "*.cc", "*.cpp", "*.h"]

    plan.autofixers = [f"{manager} run {name}" for name in _FIX_SCRIPTS if name in scripts]
    if not plan.autofixers:
        fixers = {"eslint": "eslint --fix .", "xo": "xo --fix", "standard": "standard --fix"}
        fixers |= {"@biomejs/biome": "biome check --write .", "prettier": "prettier --write ."}
        plan.autofixers = [command for name, command in fixers.items() if name in needs]
    return plan


def _package_manager(project: Project, package: dict[str, Any], plan: Plan) -> tuple[str, str]:
    """Fills in set-up. Returns the manager, and its command to run a script in each member of a workspace."""
    declared = re.match(r"(npm|pnpm|yarn)@(\d[\w.-]*)", str(package.get("packageManager")))
    given = next((name for name in ("pnpm", "yarn") if project.calls(name)), "npm")
    manager = declared[1] if declared else _LOCKS.get(plan.file, given)
    version = declared[2] if declared else ""
    if manager == "npm":
        plan.setup = "npm ci" if project.first(*_NPM_LOCKS) else "npm install"
        return manager, "npm run {} --workspaces --if-present"
    if manager == "pnpm":
        lock = re.match(r"lockfileVersion: ['\"]?(\d+)", project.text("pnpm-lock.yaml"))
        tool = f"pnpm@{version or _PNPM_FOR_LOCK.get(lock[1] if lock else '', '10')}"
        # Left to itself, pnpm sees that the home folder is another mount, and puts its store in the tree.
        plan.before_setup.append('echo "store-dir=$HOME/pnpm" >>~/.npmrc')
        plan.setup, in_each = "pnpm install", "pnpm --recursive --if-present run {}"
    elif version.startswith("1.") or not (version or "__metadata:" in project.text("yarn.lock")):
        tool = f"yarn@{version or 1}"
        plan.before_setup.append('echo "registry \\"$(npm config get registry)\\"" >~/.yarnrc')
        # `yarn workspaces run` fails at the first member that lacks the script.
        plan.setup, in_each = "yarn install", "npm run {} --workspaces --if-present"
    else:
        tool = f"@yarnpkg/cli-dist@{version or 4}"
        plan.before_setup.append('echo "npmRegistryServer: $(npm config get registry)" >~/.yarnrc.yml')
        scope = "" if version.startswith(("2.", "3.")) else " --all"
        plan.setup = "yarn install" if "yarn.lock" in project.paths else "yarn install --no-immutable"
        in_each = f"yarn workspaces foreach{scope} --topological-dev run {{}}"
    plan.before_setup.append(f"npm install --global --loglevel=error {shlex.quote(tool)}")
    return manager, in_each


def _has_tests(package: dict[str, Any]) -> bool:
    script = table(package, "scripts").get("test")
    return isinstance(script, str) and "no test specified" not in script


def _docs_build(project: Project, manager: str, scripts: dict[str, Any]) -> str:
    for name, script in scripts.items():
        if "vitepress build" in str(script):
            return f"{manager} run {shlex.quote(name)}"
    settings = project.matching(r"(.*/)?\.vitepress/config\.\w+")
    return f"vitepress build {shlex.quote(dirname(dirname(settings[0])) or '.') if settings else 'docs'}"


def _is_unbuilt(project: Project, path: str, package: dict[str, Any]) -> bool:
    """Whether what others import of this package is a file that only a build makes."""
    entries = [entry for key in ("main", "module", "exports", "bin") for entry in strings(package.get(key))]
    files = [normpath(join(dirname(path), entry)) for entry in entries if "*" not in entry]
    return any(not project.first(file, f"{file}.js", f"{file}/index.js") for file in files)
