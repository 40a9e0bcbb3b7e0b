"""The lead merges what was approved and tested, and nothing else. No route leads round these checks."""

from contextlib import suppress

from agents.approval import requests
from agents.engine.turn import Done, Stuck, Turn, Wait
from agents.facts import Method
from agents.jobs.gates import Prove
from agents.jobs.repository import FetchBase, Land, Landing, Resolve, Withdraw
from agents.messages.runs import MergeWaits, SentBack
from agents.proof.results import Proof, Verdict
from agents.roles.patches import adopt, combined, send_back
from config.problem import Problem, Transient
from storage import cards, evidence
from storage.approvals import Action, ApprovalState
from storage.cards import Lane
from storage.database import Tx, now
from storage.runs import WaitsFor


async def work(turn: Turn) -> Done:
    if not turn.facts.merged:
        async with turn.crew.merge_locks[turn.team.id]:
            if detour := await _merge(turn):
                return detour
    if turn.facts.branch:
        # A branch left behind does no harm, and the merge must be reported whatever happens here.
        with suppress(Problem):
            await turn.job(Withdraw(branch=turn.facts.branch, commit=turn.patch.commit))
    return Done()


async def _merge(turn: Turn) -> Done | None:
    # After a crash in mid-merge, the only safe thing is to finish that same merge.
    if not turn.facts.merging:
        if detour := await _catch_up(turn):
            return detour
        turn.learn(merging=True)
        await turn.commit(lambda tx: _intend(tx, turn))
    proof = turn.proof
    land = Land(target=turn.base.branch, expected=proof.base, tested=proof.head, branch=turn.facts.branch)
    landing = await turn.job(land)
    turn.learn(merging=False)
    match landing.state:
        case "moved":
            await turn.commit()
            raise Transient(f"{turn.base.branch} keeps moving while the merge is tested.")
        case "waiting":
            raise await _wait(turn, landing.reason)
        case "merged":
            turn.learn(merged=landing.commit)
            await turn.commit(lambda tx: _merged(tx, turn, landing))
    return None


async def _catch_up(turn: Turn) -> Done | None:
    """Whatever has moved since the verdict is verified again first."""
    approved = turn.proof
    turn.learn(base=await turn.job(FetchBase(branch=turn.base.branch, build=turn.run.policy.build)))
    base, branch = turn.base, turn.card.details.branch
    if (
        turn.patch.method is Method.PERSON
        and (tip := await turn.job(Resolve(ref=branch))) != turn.patch.commit
    ):
        await adopt(turn, tip, Method.PERSON, branch)
        return Done(SentBack(reason=f"{branch} has a new commit, so the approval is void."), "changed")
    if base.commit == approved.base:
        return None
    head = await combined(turn)
    if isinstance(head, Done):
        return head
    proof = await turn.job(Prove(recipe=base.recipe, base=base.commit, head=head, thorough=False))
    turn.learn(proof=proof)
    turn.record("verdict", proof)
    if proof.verdict is Verdict.BLOCKED:
        raise Stuck(proof.reason, proof.output, needs_gate=True)
    if worse := _worse(proof, approved):
        turn.learn(tried=())
        return send_back(
            turn, f"{base.branch} has moved, and together with it the change fails. {worse}", proof.output
        )
    return None


def _worse(proof: Proof, approved: Proof) -> str:
    """How the combination falls short of what the approver was shown."""
    doubts, accepted = ({(f.kind, f.path) for f in p.findings if f.suspect} for p in (proof, approved))
    if proof.verdict is Verdict.FAILED or doubts - accepted:
        return proof.reason
    unfixed = sorted({*approved.fixed_tests} & {*proof.already_red})
    return f"It no longer fixes {unfixed[0]}." if unfixed else ""


def _intend(tx: Tx, turn: Turn) -> None:
    approval = requests.require(tx, turn.run, Action.MERGE, turn.base.branch, turn.patch.commit)
    verdict = turn.proof.verdict
    if not (verdict.good or (verdict is Verdict.SUSPECT and approval.suspect)):
        raise Problem(f"The verdict is {verdict}, so the change can't be merged.")
    last = evidence.last(tx, evidence.run_chain(turn.run.id), "merge_intent")
    intent = {"approval": approval.id, "expected": turn.proof.base, "tested": turn.proof.head}
    if not last or last.payload != intent:
        turn.record_now(tx, "merge_intent", intent)


async def _wait(turn: Turn, reason: str) -> Wait:
    if reason != turn.facts.merge_waits_for:
        people = await turn.crew.db.read(requests.concerned, turn.run)
        turn.learn(merge_waits_for=reason)
        turn.say(MergeWaits(people=people, card=turn.card.id, reason=reason))
    # Quick at first, when someone is likely to be clearing the way.
    waited = now() - turn.step.started_at
    return Wait(WaitsFor.REPOSITORY, now() + min(max(waited // 10, 1000), 30_000))


def _merged(tx: Tx, turn: Turn, landing: Landing) -> None:
    target, change = turn.base.branch, turn.patch.commit
    approval = requests.granted(tx, turn.run, Action.MERGE, target, change)
    assert approval, "the intent was committed on this approval"
    requests.settle(tx, approval, ApprovalState.CONSUMED, turn.account)
    landed = landing.model_dump(include={"commit", "tree", "tested_tree"})
    turn.record_now(tx, "merge", {"target": target, "change": change, "tested": turn.proof.head, **landed})
    cards.update(tx, turn.card.id, lane=Lane.DONE, blocked=None)
