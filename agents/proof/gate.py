"""The gate's result at one commit, remembered so that a base is run once."""

import asyncio
from contextlib import suppress
from hashlib import sha256
from pathlib import Path

from pydantic import ValidationError

from agents.jobs.channel import Progress, silently
from agents.proof.observation import Observation, Status
from agents.proof.observe import observe, probe_files
from agents.proof.results import MOST_LISTED, GateRun
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace
from config.private_file import write_private

MOST_REMEMBERED = 200


async def run_gate(
    workspace: Workspace, recipe: Recipe, commit: str, *, fresh: bool = False, progress: Progress = silently
) -> GateRun:
    seen = await remembered(workspace, recipe, commit, fresh=fresh, progress=progress)
    failed = seen.having(Status.FAILED)
    return GateRun(
        commit=commit,
        state=seen.state,
        reason=seen.blocked,
        per_test=bool(seen.tests),
        passed=len(seen.having(Status.PASSED)),
        failed=tuple(failed[:MOST_LISTED]),
        failed_commands=(recipe.compile,)
        if seen.uncompiled
        else tuple(part.command for part in seen.red_parts),
        output=seen.output if seen.blocked or seen.green else seen.failure(seen.red),
        seconds=seen.seconds,
    )


async def remembered(
    workspace: Workspace,
    recipe: Recipe,
    commit: str,
    *,
    environment_of: str | None = None,
    fresh: bool = False,
    progress: Progress = silently,
) -> Observation:
    """A whole run of the gate. One that was blocked is never kept."""
    tree = await workspace.repository.tree_id(commit)
    key = sha256(f"{tree} {workspace.sandboxed} {recipe.model_dump_json()} {probe_files()}".encode())
    path = workspace.cache / "gates" / f"{key.hexdigest()}.json"
    if not fresh and (kept := await asyncio.to_thread(_recall, path)):
        return kept
    seen = await observe(workspace, recipe, commit, environment_of=environment_of, progress=progress)
    if not seen.blocked:
        await asyncio.to_thread(_keep, path, seen)
    return seen


def _recall(path: Path) -> Observation | None:
    with suppress(OSError, ValidationError):
        seen = Observation.model_validate_json(path.read_bytes())
        path.touch()
        return seen
    return None


def _keep(path: Path, seen: Observation) -> None:
    write_private(path, seen.model_dump_json(exclude_defaults=True))
    # Another job may be pruning too.
    with suppress(FileNotFoundError):
        for old in sorted(path.parent.iterdir(), key=lambda file: -file.stat().st_mtime)[MOST_REMEMBERED:]:
            old.unlink()
