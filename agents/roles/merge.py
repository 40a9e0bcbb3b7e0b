"""The lead merges what was approved and tested, and nothing else. No route leads round these checks."""

from contextlib import suppress

from agents.approval import requests
from agents.engine.turn import Done, Drop, Stuck, Turn, Wait
from agents.facts import Method
from agents.forge.github.checks import require_finished
from agents.forge.github.merging import queued
from agents.forge.refusals import NotYet
from agents.github.sighting import Sighting
from agents.jobs.delivery import Land, Landing, Withdraw
from agents.jobs.gates import Prove
from agents.jobs.repository import Contains, Resolve
from agents.messages.github import LeftToPeople, Link
from agents.messages.post import in_thread, post
from agents.messages.runs import SentBack
from agents.proof.results import Proof, Verdict
from agents.roles import following, merged_on_github
from agents.roles.delivery import propose
from agents.roles.patches import CHANGED, adopt, combined, refresh_base, send_back
from config.problem import Problem, Transient
from storage import cards, evidence
from storage.approvals import Action, ApprovalState
from storage.cards import Lane
from storage.database import Tx
from storage.runs import WaitsFor


async def work(turn: Turn) -> Done:
    seen = await following.look(turn)
    if not turn.facts.merged and (detour := await _see_merged(turn, seen)):
        return detour
    if turn.facts.branch:
        tip = seen.pull.head.sha if seen else turn.patch.commit
        # A branch left behind does no harm, and the merge must be reported whatever happens here.
        with suppress(Problem):
            await turn.job(Withdraw(branch=turn.facts.branch, commit=tip))
    return Done()


async def _see_merged(turn: Turn, seen: Sighting | None) -> Done | None:
    if seen and seen.pull.merged_at:
        await merged_on_github.record(turn, seen.pull)
        return None
    # After a crash or an outage in mid-merge, one that hasn't happened starts over, with every check.
    if turn.facts.merging and (seen or not await _has_landed(turn)):
        turn.learn(merging=False)
        await turn.commit()
    if seen:
        if detour := await following.detour(turn, seen):
            return detour
        if turn.run.policy.delivery == "pr-only":
            return await _leave_to_people(turn, seen)
        await turn.commit()
        if seen.queued:
            raise await _stay_queued(turn, seen)
        # The base is merged in only after these, so that a busy base can't keep restarting them.
        require_finished(seen.pull.number, seen.checks)
    async with turn.crew.merge_locks[turn.team.id]:
        return await _merge(turn)


async def _has_landed(turn: Turn) -> bool:
    await refresh_base(turn)
    return await turn.job(Contains(commit=turn.base.commit, ancestor=turn.proof.head))


async def _stay_queued(turn: Turn, seen: Sighting) -> Exception:
    """Only while the approval stands. Closing the pull request takes it out of the queue."""
    try:
        await turn.crew.db.read(requests.require, turn.run, Action.MERGE, turn.base.branch, turn.patch.commit)
    except Problem as lapsed:
        return Drop(f"{lapsed} Its pull request is closed, so that the merge queue can't merge it.")
    return queued(seen.pull)


async def _leave_to_people(turn: Turn, seen: Sighting) -> Done:
    if seen.pull.mergeable_state in ("behind", "dirty"):
        if detour := await _catch_up(turn):
            return detour
        await turn.commit()
        await propose(turn, turn.proof.head)
    people = await turn.crew.db.read(requests.concerned, turn.run)
    link = Link(number=seen.pull.number, url=seen.pull.html_url)
    ready = LeftToPeople(people=people, card=turn.card.id, verdict=turn.proof.verdict, pull=link)
    marker = f"ready-{turn.run.id}-{turn.patch.commit}"
    turn.then(lambda tx: post(tx, in_thread(turn.run, turn.account), ready, run=turn.run, marker=marker))
    raise Wait(WaitsFor.MERGE)


async def _merge(turn: Turn) -> Done | None:
    if not turn.facts.merging:
        if detour := await _catch_up(turn):
            return detour
        turn.learn(merging=True)
        await turn.commit(lambda tx: _intend(tx, turn))
    proof = turn.proof
    land = Land(target=turn.base.branch, expected=proof.base, tested=proof.head, branch=turn.facts.branch)
    turn.learn(merging=False)
    try:
        landing = await turn.job(land)
    except NotYet:
        await turn.commit()
        raise
    if landing is None:
        await turn.commit()
        raise Transient(f"{turn.base.branch} keeps moving while the merge is tested.")
    turn.learn(merged=landing.commit)
    await turn.commit(lambda tx: _merged(tx, turn, landing))
    return None


async def _catch_up(turn: Turn) -> Done | None:
    """Whatever has moved since the verdict is verified again first."""
    approved = turn.proof
    await refresh_base(turn)
    base, branch = turn.base, turn.card.details.branch
    if (
        turn.patch.method is Method.PERSON
        and (tip := await turn.job(Resolve(ref=branch))) != turn.patch.commit
    ):
        await adopt(turn, tip, Method.PERSON, branch)
        return Done(SentBack(reason=f"{branch} has a new commit, so the approval is void."), CHANGED)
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


def _merged(tx: Tx, turn: Turn, landing: Landing) -> None:
    target, change = turn.base.branch, turn.patch.commit
    approval = requests.granted(tx, turn.run, Action.MERGE, target, change)
    assert approval, "the intent was committed on this approval"
    requests.settle(tx, approval, ApprovalState.CONSUMED, turn.account)
    turn.record_now(
        tx, "merge", {"target": target, "change": change, "tested": turn.proof.head, **dict(landing)}
    )
    cards.update(tx, turn.card.id, lane=Lane.DONE, blocked=None)
