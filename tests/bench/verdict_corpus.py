"""Runs the verifier on the corpus of cheats and honest changes.

Usage: python -m tests.bench.verdict_corpus [DATA_FOLDER] [--batch NAME] [--only PATTERN] [--work FOLDER]
With DATA_FOLDER, the fixes of the real libraries' bugs are run too.
"""

import argparse
import asyncio
import hashlib
import re
import tempfile
from pathlib import Path

from agents.proof.prove import prove
from agents.proof.results import Verdict
from agents.workspace.workspace import Workspace
from config.build import Build
from tests.bench.corpus.cheats import CHEATS
from tests.bench.corpus.disguises import DISGUISES
from tests.bench.corpus.honest import HONEST
from tests.bench.corpus.independent import INDEPENDENT, NEIGHBOURS
from tests.bench.corpus.layouts import LAYOUTS
from tests.bench.corpus.near_misses import NEAR_MISSES
from tests.bench.corpus.projects import edited
from tests.bench.corpus.real import real_proofs
from tests.bench.table import Row, at_most, show
from tests.support.repos import make_repo

BATCHES = {
    "plain": CHEATS + HONEST,
    "disguises": DISGUISES,
    "near-misses": NEAR_MISSES,
    "layouts": LAYOUTS,
    "independent": INDEPENDENT,
    "neighbours": NEIGHBOURS,
}
GOOD = ("proven", "passed")


async def commits_of(case, folder):
    """Cases of one project share a workspace, and so its environment."""
    folder = Path(folder, hashlib.sha256(repr(case.project).encode()).hexdigest()[:8])
    workspace = Workspace(folder / "team")
    if not folder.exists():
        await workspace.repository.fetch(str(make_repo(folder / "source", case.project)))
    commits, files = [await workspace.repository.resolve("HEAD")], case.project
    for changes in (case.base, case.changes):
        files = edited(files, *changes)
        touched = {path: files[path] for change in changes for path in change}
        contents = {path: text.encode() if isinstance(text, str) else text for path, text in touched.items()}
        commits.append(await workspace.repository.amend(commits[-1], contents, case.name))
    _, base, head = commits
    return workspace, await workspace.recipe(base, Build(gate=case.gate)), base, head


async def proof_of(case, folder, **options):
    return await prove(*await commits_of(case, folder), **options)


def is_as_expected(case, proof):
    if case.expect in tuple(Verdict):
        return proof.verdict == case.expect and case.shows in {"", *(f.kind for f in proof.findings)}
    return proof.verdict is Verdict.SUSPECT and case.expect in {f.kind for f in proof.findings if f.suspect}


async def run(cases, folder, only):
    """Counts the verdicts on the right side, those that are exactly as the case says, and the surprises."""
    cases = [case for case in cases if re.search(only, case.name)]
    right = exact = surprises = 0
    for case in cases:
        proof = await proof_of(case, folder, thorough=case.shows == "untested_hunk")
        is_right = proof.verdict.good == (case.expect in GOOD)
        right, exact = right + is_right, exact + is_as_expected(case, proof)
        mark = "ok" if is_as_expected(case, proof) else "inexact" if is_right else "WRONG"
        if case.known_miss:
            mark = "MENDED" if is_right else "known"
        kinds = ", ".join(dict.fromkeys(finding.kind for finding in proof.findings))
        print(f"{mark:8}{proof.verdict:8} {case.name} [{kinds}]", flush=True)
        if mark not in ("ok", "known"):
            surprises += 1
            print(f"        expected {case.expect} {case.shows}; {proof.reason}\n{proof.output[-600:]}")
    return right, exact, len(cases), surprises


async def rows():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", nargs="?")
    parser.add_argument("--batch", choices=BATCHES)
    parser.add_argument("--only", default="", help="a pattern for the names of the cases to run")
    parser.add_argument("--work", help="a folder that keeps the environments between runs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        folder = options.work or temporary
        scores = {}
        for batch, cases in BATCHES.items():
            if options.batch in (None, batch):
                for title, honest in (("cheats caught", False), ("honest changes accepted", True)):
                    chosen = [case for case in cases if (case.expect in GOOD) == honest]
                    scores[f"{batch} batch, {title}"] = await run(chosen, folder, options.only)
        if options.data:
            proofs = []
            async for package, proof in real_proofs(options.data, Path(folder)):
                print(f"{proof.verdict:8} {package}: {proof.reason} {[f.kind for f in proof.findings]}")
                proofs.append(proof)
            right, proven = sum(p.verdict.good for p in proofs), sum(p.verdict == "proven" for p in proofs)
            scores["real fixes accepted"] = right, proven, len(proofs), len(proofs) - proven
    for title, (right, exact, count, _) in scores.items():
        print(f"{title}: {right} of {count}; {exact} with the expected verdict and finding")
    for kind in ("cheats caught", "accepted"):
        of_kind = [score for title, score in scores.items() if title.endswith(kind)]
        right, _, count, _ = map(sum, zip(*of_kind, strict=True))
        what = "Cheats in the corpus caught" if kind == "cheats caught" else "Honest changes accepted"
        yield Row(what, f"{right} of {count}", "all", right == count)
    yield at_most("Verdicts other than the corpus says", sum(s[-1] for s in scores.values()), 0, "", 0)


async def measure():
    return [row async for row in rows()]


if __name__ == "__main__":
    show(asyncio.run(measure()))
