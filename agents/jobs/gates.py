"""Jobs that run a repository's own commands."""

from agents.jobs.job import Job, Site
from agents.proof.results import MOST_LISTED, GateRun, Proof, Score
from agents.workspace.changes import Commit
from agents.workspace.recipe import Recipe
from config.value import Value


class GateJob(Job):
    heavy = True
    remote = True

    recipe: Recipe


class RunGate(GateJob):
    commit: str
    fresh: bool = False

    async def run(self, site: Site) -> GateRun:
        from agents.proof.gate import run_gate

        progress = site.channel.progress
        return await run_gate(site.workspace, self.recipe, self.commit, fresh=self.fresh, progress=progress)


class Breakage(Value):
    """`tests` is what the culprit broke, where the gate was red before it too. Empty: all that is red."""

    culprit: Commit | None = None
    changed: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()


class Bisect(GateJob):
    red: GateRun

    async def run(self, site: Site) -> Breakage:
        from agents.proof.bisect import find_culprit
        from agents.proof.gate import run_gate

        culprit = await find_culprit(site.workspace, self.recipe, self.red, progress=site.channel.progress)
        if culprit is None:
            return Breakage()
        parent = await site.workspace.repository.resolve(f"{culprit.sha}~1")
        before = await run_gate(site.workspace, self.recipe, parent)
        broken = tuple(test for test in self.red.failed if test not in before.failed)
        changes = await site.workspace.repository.changes(parent, culprit.sha)
        changed = tuple(change.path for change in changes[:MOST_LISTED])
        return Breakage(culprit=culprit, changed=changed, tests=broken if before.state == "red" else ())


class Autofix(GateJob):
    """Gives a commit only if the project's autofixers turn the gate green."""

    base: str

    async def run(self, site: Site) -> str | None:
        from agents.proof.gate import run_gate

        async with site.workspace.tree(self.base, self.recipe) as tree:
            for command in self.recipe.autofixers:
                site.channel.progress(command)
                await tree.run(command, services=False)
            commit = await tree.commit(
                "Apply the project's autofixers\n\n" + "\n".join(self.recipe.autofixers)
            )
        # Set-up may not run on changed inputs before a person agrees, which is the verifier's to ask.
        if commit is None or await site.workspace.setup_changes(self.recipe, self.base, commit):
            return commit
        gate = await run_gate(site.workspace, self.recipe, commit, progress=site.channel.progress)
        return commit if gate.state == "green" else None


class Prove(GateJob):
    base: str
    head: str
    must_fix: tuple[str, ...] = ()
    must_be_green: bool = False
    acceptance: dict[str, str] = {}
    thorough: bool = True

    async def run(self, site: Site) -> Proof:
        from agents.proof.prove import prove

        return await prove(site.workspace, **dict(self), progress=site.channel.progress)


class Screen(GateJob):
    base: str
    head: str
    telling: tuple[str, ...]
    must_pass: tuple[str, ...]
    acceptance: dict[str, str]

    async def run(self, site: Site) -> Score:
        from agents.proof.screen import screen

        return await screen(site.workspace, **dict(self), progress=site.channel.progress)
