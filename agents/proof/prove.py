"""The verifier: runs a change, reads it, and gives one of the five verdicts."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from agents.jobs.channel import Progress, silently
from agents.proof.acceptance import try_acceptance
from agents.proof.comparison import Evidence
from agents.proof.findings.gamed_runs import first_exit
from agents.proof.findings.hollow_proofs import NewProofs
from agents.proof.gate import remembered
from agents.proof.hunks import untested_hunks
from agents.proof.inspection import inspect, meddling, read_tests
from agents.proof.lineage import Lineage
from agents.proof.observation import Status, file_of
from agents.proof.observe import NOTHING, Skipped
from agents.proof.reading.change import Change, Role, read_change, require_provable
from agents.proof.reading.edits import SuiteEdits
from agents.proof.reading.fresh_code import ChangedCode
from agents.proof.reruns import flaky_claims
from agents.proof.results import Proof, Verdict
from agents.proof.trials import Bench, Trial
from agents.proof.verdict import Facts, decide
from agents.workspace.recipe import Recipe
from agents.workspace.workspace import Workspace


async def prove(
    workspace: Workspace,
    recipe: Recipe,
    base: str,
    head: str,
    *,
    must_fix: Sequence[str] = (),
    must_be_green: bool = False,
    acceptance: Mapping[str, str] | None = None,
    thorough: bool = True,
    progress: Progress = silently,
) -> Proof:
    """`base` is an ancestor of `head`. If the change alters set-up's inputs, set-up runs on it."""
    await require_provable(workspace.repository, base, head)
    progress("running the gate on the base")
    on_base = Trial(base, base, await remembered(workspace, recipe, base, progress=progress))
    change = await read_change(workspace.repository, base, head, recipe.gate, on_base.seen)
    environment = head if await workspace.setup_changes(recipe, base, head) else base
    bench = Bench(workspace, recipe, on_base.seen.seconds, progress)
    edits = await asyncio.to_thread(SuiteEdits, change.having(Role.TEST))

    async def run_head() -> Trial:
        seen = await remembered(workspace, recipe, head, environment_of=environment, progress=progress)
        return Trial(head, environment, seen)

    source = ChangedCode(change.having(Role.SOURCE))
    tests = await read_tests(workspace.repository, change, on_base.seen)
    progress("running the gate on the change")
    reading = asyncio.create_task(asyncio.to_thread(inspect, change, edits, source, tests, on_base.seen))
    on_head, before = await bench.together(
        [run_head(), _new_tests_on_old_source(bench, change, edits, on_base)]
    )
    findings = await reading
    facts = Facts(change, on_base, on_head, findings, must_fix, must_be_green)
    if on_head.seen.blocked:
        return decide(facts)

    bench = replace(bench, gate_seconds=on_head.seen.seconds)
    judge = await _old_tests_on_new_source(bench, change, edits, on_base, on_head)

    def compare() -> Facts:
        lineage = Lineage(edits, on_base.seen, on_head.seen, judge.seen)
        found = Evidence(
            change, edits, lineage, NewProofs(source, edits), on_base, on_head, before, judge
        ).compare()
        exit_at = first_exit(change.having(Role.SOURCE, Role.TEST))
        seen = [*meddling(change, on_base.seen, on_head.seen, exit_at), *lineage.findings(exit_at)]
        return replace(facts, findings=[*findings, *seen], comparison=found, lineage=lineage)

    facts = await asyncio.to_thread(compare)
    found = facts.comparison
    progress("rerunning what changed, to rule out flakes")
    claims = [*found.breaks, *found.masked, *found.fixes]
    facts = replace(facts, flaky=await flaky_claims(bench, on_base.seen.tests, claims))
    proof = decide(facts)
    if acceptance and proof.verdict.good:
        progress("running the verifier's own tests")
        facts = replace(facts, acceptance=await try_acceptance(bench, on_base, on_head, acceptance))
        proof = decide(facts)
    if thorough and proof.verdict is Verdict.PROVEN and proof.fixed_tests:
        progress("looking for hunks that no test depends on")
        untested = await untested_hunks(bench, change, on_head, list(proof.fixed_tests))
        proof = decide(replace(facts, findings=[*facts.findings, *untested]))
    return proof


async def _new_tests_on_old_source(bench: Bench, change: Change, edits: SuiteEdits, base: Trial) -> Trial:
    """Of the tests, only those run that the change may have touched."""
    if not edits.files or not change.having(Role.SOURCE, Role.PROSE, Role.SETTINGS) or base.seen.blocked:
        return base
    undone = {file: file.before for file in change.having(Role.SOURCE, Role.PROSE)}
    commit = await bench.mix(change.head, change.with_contents(undone))

    def untouched() -> Skipped:
        known = base.seen.tests
        if not edits.disturbed <= set(map(file_of, known)):
            return NOTHING
        touched = [
            test
            for test in known
            if file_of(test) in edits.disturbed
            or edits.new_test(test) in edits.predecessors
            or "::" not in test
        ]
        return Skipped.all_but(known, touched, [file.path for file in edits.files])

    return await bench.run(commit, base.environment, await asyncio.to_thread(untouched))


async def _old_tests_on_new_source(
    bench: Bench, change: Change, edits: SuiteEdits, base: Trial, head: Trial
) -> Trial:
    """Where the change only adds tests, the head's run has shown this, except that a new test might have
    turned a red one green by the state that it leaves behind."""
    if not change.having(Role.TEST, Role.SETTINGS):
        return head
    if not change.having(Role.SOURCE, Role.PROSE) and head.environment == base.environment:
        return base
    only_adds = await asyncio.to_thread(lambda: edits.only_adds) and not change.having(Role.SETTINGS)
    turned = [test for test in base.seen.having(Status.FAILED) if head.seen.status(test) is Status.PASSED]
    if only_adds and not turned:
        return head
    bench.progress("running the base's tests against the change")
    undone = {file: file.before for file in change.having(Role.TEST, Role.SETTINGS)}
    commit = await bench.mix(head.commit, change.with_contents(undone))
    if not only_adds:
        return await bench.run(commit, head.environment)
    judge = await bench.run(commit, head.environment, Skipped.all_but(base.seen.tests, turned))
    return replace(judge, seen=head.seen.but(tests=head.seen.tests | judge.seen.tests))
