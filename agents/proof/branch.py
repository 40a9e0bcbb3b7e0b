"""Proves a branch of any repository, with no team behind it."""

from hashlib import sha256
from pathlib import Path

from agents.jobs.channel import Progress, silently
from agents.proof.prove import prove
from agents.proof.results import Proof
from agents.workspace.repository import Conflict
from agents.workspace.workspace import Workspace
from config.build import Build
from config.problem import Problem


async def prove_branch(
    cache: Path,
    source: str,
    base: str,
    head: str,
    build: Build,
    *,
    sandboxed: bool,
    progress: Progress = silently,
) -> Proof:
    """A head that has diverged from the base is proved as it would be merged."""
    folder = Path(source).expanduser()
    source = str(folder.resolve()) if folder.exists() else source
    cache.mkdir(mode=0o700, parents=True, exist_ok=True)
    workspace = Workspace(
        cache / sha256(source.encode(errors="replace")).hexdigest()[:16], sandboxed=sandboxed
    )
    repository = workspace.repository
    progress("fetching")
    await repository.fetch(source)
    onto, change = await repository.resolve(base), await repository.resolve(head)
    if await repository.is_ancestor(change, onto):
        raise Problem(
            f"{head} has no commit that {base} lacks, so there is no change to prove. "
            "Commit it first, or swap --base and --head."
        )
    try:
        combined = await repository.combine(onto, change, f"Merge {head} into {base}")
    except Conflict as conflict:
        raise Problem(f"{conflict} Merge {base} into {head}, or rebase it, and check again.") from None
    proof = await prove(workspace, await workspace.recipe(onto, build), onto, combined, progress=progress)
    merged = f" {head} has diverged from {base}, so their merge was proved." if combined != change else ""
    return proof.but(head=change, reason=proof.reason + merged)
