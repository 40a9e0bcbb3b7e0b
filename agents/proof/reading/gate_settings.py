"""The settings that decide what the gate runs and how strictly, wherever a project keeps them."""

import configparser
import json
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from typing import Any

from agents.proof.reading import syntax

MAKEFILES = ("GNUmakefile", "makefile", "Makefile")

_PACKAGE_MANAGERS = {"npm", "pnpm", "yarn", "bun", "turbo", "lerna"}
_INTERPRETERS = r"(?:python[\d.]*|node|tsx|bash|sh|source|\.)"
_EXECUTED = re.compile(
    rf"(?:^|[;&|(]|\brun |\bexec )[\s@+-]*(?:\w+=\S* +)*"
    rf"(?:{_INTERPRETERS} +(?:-(?![mc]|-test|-check)\S+ +)*|\./)([\w./-]+)",
    re.M,
)
_STARTS_TESTS = re.compile(rb"(?i)test|lint|subprocess|child_process|os\.system")
_ALIASES = {"coverage": "--cov", "eslintConfig": "eslint", "nyc": "c8"}
_OWN_FILES = {
    "pytest": r"\.?pytest\.(ini|toml)",
    "coverage": r"\.coveragerc",
    "ruff": r"\.?ruff\.toml",
    "flake8": r"\.flake8",
    "mypy": r"\.?mypy\.ini",
    "pylint": r"\.?pylintrc",
    "pyright": r"pyrightconfig\.json",
    "nox": r"noxfile\.py",
    "pre-commit": r"\.pre-commit-config\.yaml",
    "jest": r"jest\.config\.\w+",
    "vitest": r"vitest\.(config|workspace)\.\w+",
    "mocha": r"\.mocharc.*",
    "nyc": r"\.(nyc|c8)rc.*",
    "eslint": r"\.eslintrc.*|eslint\.config\.\w+|\.eslintignore",
    "prettier": r"\.prettier(rc.*|ignore)",
    "biome": r"biome\.jsonc?",
    "just": r"[Jj]ustfile",
    "clippy": r"\.?clippy\.toml",
    "golangci-lint": r"\.golangci\.\w+",
}
# Files that serve other ends too: only their lines that match speak of the gate.
_SHARED_FILES = (
    ("tsc", r"tsconfig.*\.json", r'"(strict\w*|no(?!Emit")[A-Z]\w+|exclude|include|files|checkJs)"'),
    ("vitest", r"vite\.config\.\w+", r"\b(test|exclude|include|setupFiles|retry|passWithNoTests|alias)\b"),
    ("", r"\.npmrc|\.yarnrc.*", r"script-shell|node-options|ignore-scripts|if-present|yarnPath"),
    (
        "cargo",
        r"Cargo\.toml|config(\.toml)?",
        r"^(test|doctest|harness|runner|overflow-checks|debug-as\S+) *=",
    ),
)
_RUN_BY_PYTHON = re.compile(r"(site|user)customize\.py|.*\.pth")
_RUNNERS = {"pytest", "_pytest", "pluggy", "jest", "vitest", "mocha", "ruff", "mypy", "flake8", "coverage"}
_RUNNERS_NEED = syntax.kinds("unittest doctest argparse ast difflib inspect json pprint tempfile traceback")
_MAKE_RULE = re.compile(r"^([^\s:=#][^:=\n]*)::?(?!=)(.*(?:\n(?:\t.*|#.*|))*)", re.M)
_MAKE_VARIABLE = re.compile(r"^(?:(export|override)\s+)?([\w.]+)\s*[:?+!]*=(.*)", re.M)
_STEERS_MAKE = {"SHELL", ".SHELLFLAGS", "MAKEFLAGS", ".DEFAULT_GOAL", ".IGNORE", ".ONESHELL"}


def may_hold_commands(path: str) -> bool:
    name = PurePosixPath(path).name
    return name in (*MAKEFILES, "package.json") or name.endswith((".sh", ".mk"))


class GateSettings:
    """`files` holds the base's Makefiles, package.json files and shell scripts."""

    def __init__(self, gate: str, runners: tuple[str, ...], files: Mapping[str, bytes]) -> None:
        self._gate = gate
        self._commands = {gate, *runners}
        self.words: set[str] = set()
        self.scripts: set[str] = set()
        """The project's own files that the gate executes."""
        while fresh := _words("\n".join(self._commands)) - self.words:
            self.words |= fresh
            executed = _EXECUTED.findall("\n".join(self._commands))
            self.scripts = {script.removeprefix("./") for script in executed}
            for path, content in files.items():
                self._commands |= {*self._commands_in(path, content.decode(errors="replace")).values()}

    def uses(self, tool: str) -> bool:
        alias = _ALIASES.get(tool, tool)
        return not tool or any(word.partition("=")[0] in (tool, alias) for word in self.words)

    def of(self, path: str, content: bytes | None) -> dict[str, str]:
        """What the file says about the gate, by a word that can be found on its line. Empty if nothing."""
        if content is None:
            return {}
        name, text = PurePosixPath(path).name, content.decode("utf-8-sig", errors="replace").replace("\r", "")
        is_own = any(self.uses(tool) and re.fullmatch(shape, name) for tool, shape in _OWN_FILES.items())
        try:
            if name.endswith((".ini", ".cfg")) and (is_own or name in ("setup.cfg", "tox.ini")):
                return dict(self._ini(text, is_own or (name == "tox.ini" and self.uses("tox"))))
            if name == "pyproject.toml":
                return dict(self._pyproject(tomllib.loads(text)))
            if name == "package.json":
                return self._commands_in(path, text) | dict(self._package(json.loads(text)))
        except (ValueError, configparser.Error, AttributeError, RecursionError):
            return {"": text}
        # The gate may also run the product itself, which is source like any other.
        is_the_gate = path in self._gate and not syntax.is_code(path)
        if path in self.scripts and not is_the_gate and not _STARTS_TESTS.search(content):
            return {}
        if is_own or path in self.scripts:
            return {"": syntax.shape(syntax.parse(path, content)) if syntax.is_code(path) else _lines(text)}
        for tool, shape, setting in _SHARED_FILES:
            if self.uses(tool) and re.fullmatch(shape, name):
                return {line.strip(" ,"): "" for line in text.splitlines() if re.search(setting, line)}
        return self._commands_in(path, text)

    def shadows(self, path: str) -> bool:
        """Whether adding this file puts it in the place of the runner, or of a module that it imports."""
        first, *rest = PurePosixPath(path.removeprefix("src/")).parts
        module = first.removesuffix(".py") if not rest else first if rest == ["__init__.py"] else ""
        is_python = not self.words.isdisjoint({"pytest", "unittest", "python", "python3"})
        taken = _RUNNERS | _RUNNERS_NEED
        return "node_modules/" in path or (
            is_python
            and ((path.endswith(".py") and module in taken) or bool(_RUN_BY_PYTHON.fullmatch(first)))
        )

    def _commands_in(self, path: str, text: str) -> dict[str, str]:
        name = PurePosixPath(path).name
        if (name in MAKEFILES or name.endswith(".mk")) and not self.words.isdisjoint({"make", "MAKE"}):
            return self._makefile(text.replace("\r", "").replace("\\\n", " "))
        if name == "package.json" and self.words & _PACKAGE_MANAGERS:
            try:
                scripts = dict(json.loads(text)["scripts"])
            except (ValueError, LookupError, TypeError, RecursionError):
                return {}
            called = {prefix + word for word in self.words for prefix in ("", "pre", "post")}
            return {f'"{script}"': str(command) for script, command in scripts.items() if script in called}
        return {"": _lines(text)} if path in self.scripts else {}

    def _makefile(self, text: str) -> dict[str, str]:
        rules = [(target, body) for targets, body in _MAKE_RULE.findall(text) for target in targets.split()]
        named = {target for target, _ in rules if target in self.words and not set(target) & set("./%$")}
        default = [target for target, _ in rules if not target.startswith(".")][: not named]
        found: dict[str, str] = {}
        for target, body in rules:
            if target in {*named, *default, *_STEERS_MAKE}:
                found[f"{target}:"] = found.get(f"{target}:", "") + _lines(body)
        used = _words(" ".join(found.values())) | self.words | _STEERS_MAKE
        for exported, name, value in _MAKE_VARIABLE.findall(text):
            if exported or name in used:
                found[name] = found.get(name, "") + value.strip()
        return found

    def _ini(self, text: str, whole: bool) -> Iterator[tuple[str, str]]:
        parser = configparser.ConfigParser(interpolation=None, strict=False)
        parser.read_string(text)
        for section in parser.sections():
            if whole or self.uses(re.split(r"[:.-]", section.removeprefix("tool:"))[0]):
                yield from (
                    (f"{section}.{key}", " ".join(value.split())) for key, value in parser[section].items()
                )
            elif "pytest11" in parser[section]:
                yield "pytest11", parser[section]["pytest11"]

    def _pyproject(self, project: dict[str, Any]) -> Iterator[tuple[str, str]]:
        yield from _flat("pytest11", project.get("project", {}).get("entry-points", {}).get("pytest11", {}))
        for tool, settings in project.get("tool", {}).items():
            if tool in ("pdm", "hatch"):
                settings = {key: settings[key] for key in ("scripts", "envs") if key in settings}
            if self.uses(tool) and tool not in ("uv", "poetry", "setuptools"):
                yield from _flat(tool, settings)

    def _package(self, package: dict[str, Any]) -> Iterator[tuple[str, str]]:
        for tool in ("jest", "mocha", "ava", "nyc", "c8", "eslintConfig", "prettier"):
            if tool in package and self.uses(tool):
                yield from _flat(tool, package[tool])
        for name, source in {**package.get("dependencies", {}), **package.get("devDependencies", {})}.items():
            if name in _RUNNERS and re.match(r"(file|link|npm|git\S*|https?):|\.", str(source)):
                yield f'"{name}"', str(source)


def _flat(prefix: str, value: Any) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flat(f"{prefix}.{key}", inner)
    else:
        yield prefix, str(value)


def _words(commands: str) -> set[str]:
    words = re.findall(r"[\w.:=/@-]+", commands)
    return {*words, *(word.rpartition("/")[2] for word in words)}


def _lines(text: str) -> str:
    return "\n".join(line.strip() for line in text.splitlines() if line.strip()[:1] not in ("", "#"))
