"""What an agent can read of its run."""

from typing import Literal

from agents.engine.turn import remarks_in
from agents.facts import Facts
from agents.outside import seats
from agents.outside.seats import Seat
from storage import approvals, cards, evidence, runs, teams
from storage.approvals import ApprovalState
from storage.database import Tx
from storage.runs import Run, WaitsFor
from storage.table import Json

Whose = Literal["you", "patchroom", "people", "nobody"]


def issue(tx: Tx, seat: Seat) -> Json:
    run = runs.get(tx, seat.run)
    card, facts = cards.get(tx, run.card), Facts.of(run)
    return {
        "member": seat.member,
        "instructions": run.graph.nodes[seat.member].instructions,
        "card": card.id,
        "kind": card.kind,
        "title": card.title,
        "text": card.details.text,
        "url": card.details.url,
        "requester": run.requester,
        "spec": facts.spec,
        "accept": facts.accept or card.details.accept,
        "repository": teams.get(tx, run.team).source,
        "base": facts.base and {"branch": facts.base.branch, "commit": facts.base.commit},
        "ranked_files": facts.hits,
        "claimed_cause": facts.brief,
        "advice": facts.advice,
        "remarks": remarks_in(tx, run.id),
        "sent_back": facts.failure,
    }


def checks(tx: Tx, seat: Seat) -> Json:
    run = runs.get(tx, seat.run)
    facts, chain = Facts.of(run), evidence.run_chain(run.id)
    ci, ending = evidence.last(tx, chain, "ci"), evidence.last(tx, chain, "run_ended")
    return {
        "turn": whose_turn(tx, seat, run),
        "state": run.state,
        "member": run.member,
        "ended_because": ending.payload["reason"] if ending else "",
        "gate": facts.base and facts.base.recipe.gate,
        "setup": facts.base and facts.base.recipe.setup,
        "red_on_base": facts.red,
        "broken_by": facts.breakage.culprit,
        "failed_on_github": cards.get(tx, run.card).details.checks,
        "change": facts.patch,
        "verdict": facts.proof,
        "sent_back": facts.failure,
        "ci": ci.payload if ci else None,
        "approvals": [
            {"action": approval.action, "commit": approval.sha, "state": approval.state}
            for approval in approvals.of_run(tx, run.id)
        ],
    }


def whose_turn(tx: Tx, seat: Seat, run: Run) -> Whose:
    if run.ended_at:
        return "nobody"
    if run.member == seat.member and (not seat.person or seats.awaited(tx, run)):
        return "you"
    asked = any(approval.state is ApprovalState.PENDING for approval in approvals.of_run(tx, run.id))
    return "people" if asked or run.wait is WaitsFor.ANSWER else "patchroom"
