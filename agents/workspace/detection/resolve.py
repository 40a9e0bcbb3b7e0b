"""Completes what a person said with what the repository's files say."""

import asyncio
import glob
import re
from posixpath import normpath

from agents.workspace.detection import node, python
from agents.workspace.detection.compiled import MAKEFILES, detect_cargo, detect_go, detect_make
from agents.workspace.detection.project import Plan, Project
from agents.workspace.recipe import Recipe
from agents.workspace.repository import Repository
from config.build import NO_SETUP, Build

LARGEST_BUILD_FILE = 20 * 10**6
TESTS_SAMPLED = 50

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
    return await asyncio.to_thread(_recipe, Project(listed.paths, texts, build.gate, given_setup), build)


def _worth_reading(project: Project) -> list[str]:
    files = project.matching(f"{_BUILD_FILE}|{python.REQUIREMENTS}|{node.MANIFEST}")
    return files + project.matching(python.TEST_FILE)[:TESTS_SAMPLED]


def _recipe(project: Project, build: Build) -> Recipe:
    found = [detect(project) for detect in (python.detect, node.detect, detect_cargo, detect_go)]
    plans = [plan for plan in found if plan]
    # A stray test script in another language is not the project's test suite.
    declared = [plan for plan in plans if not re.fullmatch(python.TEST_FILE, plan.file)]
    if not build.gate and any(plan.gate for plan in declared):
        plans = [plan for plan in declared if plan.gate]
    if (make := detect_make(project)) and (project.calls("make") or not any(plan.gate for plan in plans)):
        plans.append(make)

    detected: dict[str, str] = {}

    def choose(key: str, said: str) -> str:
        if said:
            return "" if said == NO_SETUP and key != "gate" else said
        if sources := [plan for plan in plans if getattr(plan, key)]:
            detected[key] = ", ".join(
                (key == "gate" and plan.gate_file) or plan.file or "the gate" for plan in sources
            )
        return " && ".join(getattr(plan, key) for plan in sources)

    gate, setup = choose("gate", build.gate), choose("setup", build.setup)
    compile_steps = [step.strip() for step in project.setup.split("&&") if _COMPILES.match(step.strip())]
    if compile_steps and "cd " not in project.setup and not build.compile:
        plans.insert(0, Plan("setup"))
        for plan in plans:
            plan.compile = " && ".join(compile_steps) if plan.file == "setup" else ""
    compile_command = choose("compile", build.compile)
    preparing = [plan for plan in plans if setup and (plan.setup or project.setup)]
    return Recipe(
        **{name: getattr(build, name) for name in Build.model_fields}
        | {"gate": gate, "setup": setup, "compile": compile_command},
        detected=detected,
        autofixers=tuple(fixer for plan in plans for fixer in plan.autofixers),
        before_setup=tuple(step for plan in preparing for step in plan.before_setup),
        after_setup=tuple(step for plan in preparing for step in plan.after_setup),
        warm_up=next((plan.warm_up for plan in preparing if plan.warm_up), ""),
        sources_are_inputs=any(plan.sources_are_inputs for plan in preparing),
        inputs=(*(pattern for plan in preparing for pattern in plan.inputs), *_named_in_setup(project)),
    )


def _named_in_setup(project: Project) -> list[str]:
    """The files that a person's set-up command mentions."""
    words = map(normpath, re.findall(r"[^\s\"';&|<>()=]+", project.setup))
    named = [*words, *(MAKEFILES if re.search(r"\bmake\b", project.setup) else ())]
    return sorted({"/" + glob.escape(word) for word in named if word in project.paths})
