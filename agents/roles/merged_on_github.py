"""Records a merge that GitHub made: from its queue, or because someone pressed the button."""

from agents.approval import requests
from agents.engine.turn import Turn
from agents.forge.github.shapes import Pull
from agents.github.outpost import github_user
from agents.jobs.gates import Prove
from agents.jobs.github import ReadLanded
from agents.jobs.repository import FetchBase
from storage import cards, evidence
from storage.approvals import Action, ApprovalState
from storage.cards import Lane
from storage.database import Tx


async def record(turn: Turn, pull: Pull) -> None:
    assert pull.merge_commit_sha, "a merged pull request names its commit"
    commit, proof, patch = pull.merge_commit_sha, turn.facts.proof, turn.facts.patch
    turn.learn(base=await turn.job(FetchBase(branch=pull.base.ref, build=turn.run.policy.build)))
    landed = await turn.job(ReadLanded(commit=commit, tested=proof.head if proof else None))
    as_tested = proof and patch and pull.head.sha in (proof.head, patch.commit)
    if proof is None or landed.tree != landed.tested_tree:
        # What is on the branch now is not what was tested, so the record says how it really fares.
        proof = await turn.job(
            Prove(recipe=turn.base.recipe, base=landed.parent, head=commit, thorough=False)
        )
        turn.record("verdict", proof)
    change = patch.commit if patch and as_tested else pull.head.sha
    merge = {"target": pull.base.ref, "change": change, "head": pull.head.sha, "tested": proof.head}
    merge |= {"commit": commit, "tree": landed.tree, "tested_tree": landed.tree}

    def settle(tx: Tx) -> None:
        approval = requests.granted(tx, turn.run, Action.MERGE, pull.base.ref, change)
        if approval and evidence.last(tx, evidence.run_chain(turn.run.id), "merge_intent"):
            requests.settle(tx, approval, ApprovalState.CONSUMED, turn.account)
        else:
            requests.void(tx, turn.run, "it was merged on GitHub")
            merge["by"] = github_user(pull.merged_by.login)
        turn.record_now(tx, "merge", merge)
        cards.update(tx, turn.card.id, lane=Lane.DONE, blocked=None)

    turn.learn(proof=proof, merged=commit, merging=False)
    await turn.commit(settle)
