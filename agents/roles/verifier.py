"""The verifier runs the proof in a clean tree, and sends back what fails it or games it."""

from agents.approval import requests
from agents.engine.turn import Done, Stuck, Turn
from agents.facts import Method
from agents.jobs.models import WriteAcceptanceTests
from agents.jobs.repository import SetupChanges
from agents.ladders.attempts import proving
from agents.messages.approvals import SetupRequest
from agents.messages.runs import Verified
from agents.proof.results import Verdict
from agents.roles.asking import ask
from agents.roles.patches import combined, send_back
from storage.approvals import Action


async def work(turn: Turn) -> Done:
    head = await combined(turn)
    if isinstance(head, Done):
        return head
    if revise := await clear_setup(turn, turn.base.commit, head):
        return revise
    await _write_own_tests(turn)
    by_coder = turn.patch.method is Method.CODER
    proof = await turn.job(proving(turn, head, (by_coder and turn.facts.acceptance) or {}))
    turn.learn(proof=proof)
    turn.record("verdict", proof)
    verified = Verified(proof=proof)
    match proof.verdict:
        case Verdict.BLOCKED:
            raise Stuck(proof.reason, proof.output, needs_gate=True)
        case Verdict.FAILED:
            return send_back(turn, proof.reason, proof.output, verified)
        case Verdict.SUSPECT if by_coder and turn.has_coder and not turn.facts.suspicion_raised:
            turn.learn(suspicion_raised=True)
            findings = "\n".join(f"{f.path}:{f.line}: {f.text}" for f in proof.findings if f.suspect)
            return send_back(turn, proof.reason, findings, verified)
        case Verdict.SUSPECT | Verdict.PASSED | Verdict.PROVEN:
            return Done(verified)


async def clear_setup(turn: Turn, since: str, head: str) -> Done | None:
    """Set-up has a network, so it runs on changed inputs only after a person has seen them."""
    base, patch, card = turn.base, turn.patch, turn.card
    inputs = await turn.job(SetupChanges(recipe=base.recipe, base=since, head=head))
    # For this very commit: set-up also runs files that are not its inputs, such as an install script.
    if not inputs or turn.facts.setup_approved == patch.commit:
        return None
    request = SetupRequest(
        card=card.id, title=card.title, patch=patch, inputs=tuple(inputs), setup=base.recipe.setup
    )
    if revise := await ask(turn, Action.SETUP, request):
        return revise
    turn.learn(setup_approved=patch.commit)
    await turn.commit(
        lambda tx: requests.consume(tx, turn.run, Action.SETUP, base.branch, patch.commit, turn.account)
    )
    return None


async def _write_own_tests(turn: Turn) -> None:
    facts, base = turn.facts, turn.base
    if turn.has_model and facts.accept and facts.acceptance is None and turn.patch.method is Method.CODER:
        tests = await turn.job(
            WriteAcceptanceTests(request=turn.request, recipe=base.recipe, base=base.commit)
        )
        turn.learn(acceptance=tests)
        turn.record("claim", {"about": "acceptance", "tests": tests})
