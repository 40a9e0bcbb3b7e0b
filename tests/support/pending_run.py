"""A run that waits for approval, made with the engine's own transitions and no jobs."""

from agents.approval import requests
from agents.engine import transitions
from agents.engine.turn import Done
from agents.facts import Facts, Method, Patch
from agents.jobs.repository import Size
from agents.messages.approvals import ApprovalRequest
from agents.messages.post import in_thread
from agents.proof.results import Proof, Verdict
from config.accounts import Account
from config.graph import Member
from storage import evidence, runs, steps
from storage.approvals import Action
from storage.runs import WaitsFor
from tests.support.record import add_run

BASE, COMMIT = "b" * 40, "c" * 40


def diff_adding(path, lines):
    header = f"diff --git a/{path} b/{path}\n--- a/{path}\n+++ b/{path}\n@@ -0,0 +1,{len(lines)} @@\n"
    return header + "".join(f"+{line}\n" for line in lines)


SMALL_DIFF = diff_adding("size.py", ["KILO = 1000"])


def pending_run(tx, team, title="Sizes are wrong", diff=SMALL_DIFF, **proof):
    run = add_run(tx, team, title)
    transitions.dispatched(tx, run, "$dispatch")
    transitions.begin(tx, runs.get(tx, run.id), run.member)
    while (run := runs.get(tx, run.id)).member != Member.APPROVAL:
        transitions.advance(tx, run, steps.open_in(tx, run.id), Done(), run.graph.nodes[run.member].default)
    return ask_for(tx, team, run, COMMIT, diff, **proof)


def ask_for(tx, team, run, commit, diff, **proof):
    """Gives the run a new patch and verdict, and asks for their approval."""
    size = Size(files=1, added=diff.count("\n+") - 1, removed=0)
    patch = Patch(commit=commit, method=Method.CODER, size=size, paths=(), summary="Fixed.")
    proven = {"verdict": Verdict.PROVEN, "reason": "A test shows it.", "fixed_tests": ("test_size",)}
    proof = Proof(base=BASE, head=commit, **proven | proof)
    shown = {
        "commit": commit,
        "base": BASE,
        "method": patch.method,
        "size": size,
        "diff": diff,
        "whole": True,
    }
    evidence.for_run(tx, run.id, Account.FIXER, "patch", shown)
    evidence.for_run(tx, run.id, Account.VERIFIER, "verdict", proof)
    run = runs.annotate(tx, run.id, facts=Facts(patch=patch, proof=proof))
    requests.void(tx, run, "the change has a new commit")
    terms = {"action": Action.MERGE, "requester": run.requester, "target": "main", "sha": commit}
    suspect = proof.verdict is Verdict.SUSPECT
    requests.ask(tx, team, run, in_thread(run, Account.LEAD), ApprovalRequest(), suspect=suspect, **terms)
    transitions.wait(tx, run, WaitsFor.APPROVAL, None)
    return runs.get(tx, run.id)
