"""Completes what a person said with what the repository's files say."""

import asyncio
import glob
import re
from posixpath import normpath

from agents.workspace.detection import node, python
from agents.workspace.detection.compiled import (
    CARGO_INPUTS,
    GO_INPUTS,
    MAKEFILES,
    detect_cargo,
    detect_go,
    detect_make,
)
from agents.workspace.detection.project import Plan, Project
from agents.workspace.detection.python_packages import REQUIREMENTS
from agents.workspace.recipe import Recipe
from agents.workspace.repository import SUBMODULE, Repository
from config.build import NO_SETUP, Build

LARGEST_BUILD_FILE = 20 * 10**6
TESTS_SAMPLED = 50

# A language with this many times fewer files than the main one is left out of a detected gate.
_MINOR = 10
_BUILD_FILE = "|".join(
    (r"[^/]+\.(toml|ini|cfg)|setup\.py|\.pre-commit-config\.yaml|pnpm-lock\.yaml|yarn\.lock", *MAKEFILES)
)
_COMPILES = re.compile(
    r"make( -j ?\d*)?( (all|build))?$|cmake |(npx )?tsc\b|(cargo|go) build|.*build_ext"
    r"|(npm|pnpm|yarn) .*\b(build|compile)\b|(cc|gcc|g\+\+|clang|javac|protoc) "
)


async def resolve_recipe(repository: Repository, commit: str, build: Build) -> Recipe:
    entries = {entry.path: entry for entry in await repository.files(commit)}
    listed = Project(frozenset(entries), {}, "", "")
    wanted = await asyncio.to_thread(_worth_reading, listed)
    blobs = {path: entries[path].blob for path in wanted if 0 < entries[path].size <= LARGEST_BUILD_FILE}
    contents = await repository.read_blobs(blobs.values())
    texts = {
        path: contents[blob].decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
        for path, blob in blobs.items()
    }
    given_setup = "" if build.setup == NO_SETUP else build.setup
    submodules = tuple(path for path, entry in entries.items() if entry.mode == SUBMODULE)
    project = Project(listed.paths, texts, build.gate, given_setup, submodules)
    return await asyncio.to_thread(_recipe, project, build)


def _worth_reading(project: Project) -> list[str]:
    files = project.matching(f"{_BUILD_FILE}|{REQUIREMENTS}|{node.MANIFEST}")
    return files + project.matching(python.TEST_FILE)[:TESTS_SAMPLED]


def _recipe(project: Project, build: Build) -> Recipe:
    plans = _plans(project)
    detected: dict[str, str] = {}

    def choose(key: str, said: str, candidates: list[Plan]) -> str:
        if said:
            return "" if said == NO_SETUP and key != "gate" else said
        if sources := [plan for plan in candidates if getattr(plan, key)]:
            files = ((key == "gate" and plan.gate_file) or plan.file or "the gate" for plan in sources)
            detected[key] = ", ".join(dict.fromkeys(files))
        return " && ".join(getattr(plan, key) for plan in sources)

    commands = {
        "gate": choose("gate", build.gate, plans),
        "setup": choose("setup", build.setup, plans),
        "compile": choose("compile", build.compile, _compiling_in_setup(project) or plans),
    }
    preparing = [plan for plan in plans if commands["setup"] and (plan.setup or project.setup)]
    return Recipe(
        **{name: getattr(build, name) for name in Build.model_fields} | commands,
        detected=detected,
        autofixers=tuple(fixer for plan in plans for fixer in plan.autofixers),
        before_setup=tuple(step for plan in preparing for step in plan.before_setup),
        after_setup=tuple(step for plan in preparing for step in plan.after_setup),
        warm_up=tuple(step for plan in preparing for step in plan.warm_up),
        build_caches=tuple(folder for plan in preparing for folder in plan.build_caches),
        sources_are_inputs=any(plan.sources_are_inputs for plan in preparing),
        inputs=(*(pattern for plan in preparing for pattern in plan.inputs), *_inputs_of_setup(project)),
    )


def _plans(project: Project) -> list[Plan]:
    """The ecosystems that the tests belong to. Many a repository has another only for its docs or assets."""
    for_python = python.detect(project)
    # Rust that a Python package builds is tested through that package.
    embedded = for_python and for_python.sources_are_inputs and not project.calls("cargo")
    found = (
        for_python,
        node.detect(project),
        None if embedded else detect_cargo(project),
        detect_go(project),
    )
    plans = [plan for plan in found if plan]
    if not project.gate:
        declared = [plan for plan in plans if plan.gate and not re.fullmatch(python.TEST_FILE, plan.file)]
        sizes = [sum(path.endswith(plan.sources) for path in project.paths) for plan in declared]
        major = [plan for plan, size in zip(declared, sizes, strict=True) if size >= max(sizes) // _MINOR]
        plans = major or plans
    elif not re.search(r"\bmake\b|\.sh\b", project.gate + project.setup):
        plans = [plan for plan in plans if project.calls(plan.programs)] or plans
    if (make := detect_make(project)) and (project.calls("make") or not any(plan.gate for plan in plans)):
        plans.append(make)
    return plans


def _compiling_in_setup(project: Project) -> list[Plan]:
    """The steps of a person's set-up that compile, with those that take them to their folder."""
    steps = [step.strip() for step in project.setup.split("&&")]
    if not any(map(_COMPILES.match, steps)):
        return []
    kept = [step for step in steps if _COMPILES.match(step) or step.startswith("cd ")]
    return [Plan("setup", "", compile=" && ".join(kept))]


def _inputs_of_setup(project: Project) -> list[str]:
    """A person's set-up may read any package manager's files, and those that it mentions."""
    if not project.setup:
        return []
    words = map(normpath, re.findall(r"[^\s\"';&|<>()=]+", project.setup))
    named = [*words, *(MAKEFILES if re.search(r"\bmake\b", project.setup) else ())]
    mentioned = sorted({"/" + glob.escape(word) for word in named if word in project.paths})
    return [*python.INPUTS, *node.INPUTS, *CARGO_INPUTS, *GO_INPUTS, *mentioned]
