"""`patchroom doctor`."""

import asyncio
import json
import re
import shutil
import subprocess
import tempfile
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from bot.cli.options import HomeOption, JsonOption, home_at
from config.home import Home
from config.problem import Problem

if TYPE_CHECKING:
    from bot.matrix.checks import Check
    from config.coders import Coder
    from config.settings import Settings

OLDEST_GIT = (2, 32)
LONGEST_CHECK = 120


def doctor(home: HomeOption = None, as_json: JsonOption = False) -> None:
    """Check git, the sandbox, the disk, Matrix, the model, the coders, GitHub and the workers."""
    from config.settings import load_settings

    place = home_at(home)
    checks = asyncio.run(_check_all(place, load_settings(place)))
    if as_json:
        print(json.dumps([check.model_dump() for check in checks], ensure_ascii=False))
    else:
        show(checks)
    if not all(check.ok for check in checks):
        raise typer.Exit(1)


def show(checks: list["Check"]) -> None:
    for check in checks:
        mark = typer.style("ok  ", fg="green") if check.ok else typer.style("FAIL", fg="red", bold=True)
        typer.echo(f"{mark}  {check.name:<10}  {check.detail}")


async def _check_all(home: Home, settings: "Settings") -> list["Check"]:
    parts = (
        machine(settings),
        _disk(home),
        _matrix(home, settings),
        model(settings),
        coders(settings),
        github(settings),
        workers(settings),
    )
    return [check for part in await asyncio.gather(*parts) for check in part]


async def _tried(name: str, trial: Callable[[], Awaitable[str]]) -> list["Check"]:
    from bot.matrix.checks import Check

    try:
        return [Check(name=name, ok=True, detail=await asyncio.wait_for(trial(), LONGEST_CHECK))]
    except Problem as problem:
        return [Check(name=name, ok=False, detail=str(problem))]
    except TimeoutError:
        return [Check(name=name, ok=False, detail=f"No answer in {LONGEST_CHECK} s. Check its address.")]


async def machine(settings: "Settings") -> list["Check"]:
    from agents.workspace.sandbox import sandbox_problem

    def sandbox() -> str:
        if settings.sandbox == "none":
            return "None, as the settings say. Repositories' code runs with your own rights."
        if problem := sandbox_problem():
            raise Problem(problem)
        return "bubblewrap"

    return [
        *await _tried("git", lambda: asyncio.to_thread(_git_version)),
        *await _tried("sandbox", lambda: asyncio.to_thread(sandbox)),
    ]


async def _disk(home: Home) -> list["Check"]:
    from agents.upkeep.space import free_in, shortage_in

    async def look() -> str:
        folder = next(folder for folder in (home.root, *home.root.parents) if folder.exists())
        if shortage := shortage_in(folder):
            raise Problem(f"{shortage} Free some space.")
        return f"{free_in(folder) / 10**9:,.1f} GB free."

    return await _tried("disk", look)


def _git_version() -> str:
    remedy = "Install git {}.{} or later with your package manager.".format(*OLDEST_GIT)
    if not shutil.which("git"):
        raise Problem(f"git is not installed. {remedy}")
    version = subprocess.run(["git", "--version"], capture_output=True, text=True, check=False).stdout.strip()
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
        raise Problem(f"{version} is too old. {remedy}")
    return version


async def model(settings: "Settings") -> list["Check"]:
    async def ask() -> str:
        if not settings.model and settings.rungs():
            return "None. The coders write fixes from the request as it is written."
        if not settings.model:
            return "None. Teams mend a red gate and prove branches, but write no fix from a description."
        from agents.coders.model import check_model

        await check_model(settings)
        return f"{settings.model} answers."

    async def embed_a_word() -> str:
        from agents.coders.model import embed

        await embed(settings, ["word"])
        return f"{settings.embedding_model} answers."

    embeddings = await _tried("embeddings", embed_a_word) if settings.embedding_model else []
    return [*await _tried("model", ask), *embeddings]


async def coders(settings: "Settings") -> list["Check"]:
    async def try_out(coder: "Coder") -> str:
        from agents.coders.model import check_model
        from agents.workspace.guest import find_installed

        if coder.acp:
            # Its own client calls its model, so only a run can try that.
            return f"{find_installed(coder.acp[0], ()).command[0]} is installed."
        await check_model(settings.model_of(coder))
        return f"{settings.model_of(coder).model} answers."

    declared = settings.coders.items()
    return [
        check for name, coder in declared for check in await _tried(f"coder {name}", partial(try_out, coder))
    ]


async def github(settings: "Settings") -> list["Check"]:
    async def sign_in() -> str:
        if not settings.github.signs_in:
            return "No token. Teams work on local folders and git URLs."
        from agents.forge.github.api import check_github

        return f"Signed in as {await check_github(settings.github)}."

    return await _tried("github", sign_in)


async def workers(settings: "Settings") -> list["Check"]:
    async def ask() -> str:
        from agents.jobs.extra import require_temporal

        require_temporal()
        from agents.jobs.fleet.temporal import Temporal, no_worker

        temporal = await Temporal.connect(jobs, lazy=True)
        if not await temporal.has_workers(jobs.queue):
            raise Problem(no_worker(jobs.queue))
        return f"Temporal at {jobs.temporal} answers, and the queue {jobs.queue} is served."

    jobs = settings.jobs
    return await _tried("workers", ask) if jobs.temporal else []


async def _matrix(home: Home, settings: "Settings") -> list["Check"]:
    from bot.matrix.checks import Check, check_matrix
    from bot.matrix.homeserver import describe_embedded, embedded_homeserver
    from config.lock import AlreadyRunning, locked
    from config.matrix import EMBEDDED

    async with AsyncExitStack() as stack:
        embed, embedded, running = settings.matrix.homeserver == EMBEDDED, None, False
        try:
            stack.enter_context(locked(home))
        except AlreadyRunning:
            running = True
        if embed and running:
            embedded = describe_embedded(home, settings.matrix)
        elif embed:
            if not home.homeserver.exists():
                # The first start belongs to `patchroom up`, which shows the owner's password.
                home = Home(Path(stack.enter_context(tempfile.TemporaryDirectory())))
            try:
                embedded = await stack.enter_async_context(embedded_homeserver(home, settings.matrix))
            except Problem as problem:
                return [Check(name="homeserver", ok=False, detail=str(problem))]
        return await check_matrix(home, settings.matrix, embedded, owners=settings.owners, running=running)
