"""The page of one run."""

from collections.abc import Iterator, Sequence

from starlette.responses import Response

from agents.engine.live_card import standing
from agents.facts import Facts
from agents.ladders.climb import Rung
from agents.portfolio import views
from agents.proof.results import Proof
from agents.record.export import export_bundle
from bot.web.console import diffs
from bot.web.console.deciding import ballot
from bot.web.console.ladders import attempts_in
from bot.web.console.records import RECORDS_A_PAGE
from bot.web.console.timeline import timeline
from bot.web.console.visit import Visit
from bot.wording import phrases, proofs
from bot.wording.runs import origin, place, state_of
from bot.wording.text import web_link
from config.coders import Tier
from config.graph import END, Outcome
from config.layout import lay_out
from storage import approvals, cards, chain, history, spending, steps, teams
from storage.approvals import Approval, ApprovalState
from storage.database import now
from storage.evidence import Record
from storage.runs import Run, RunState
from storage.steps import Step

_AFTERMATH = 30_000
# Of custom members, and of the reviewer of a pull request.
_OPINIONS = ("reading", "writing", "review")


def page(visit: Visit, id: str) -> Response:
    tx, run = visit.tx, visit.run(id)
    card, facts, taken = cards.get(tx, run.card), Facts.of(run), steps.of_run(tx, run.id)
    bundle = export_bundle(tx, run, visit.installation.signer)
    records, intact = bundle.evidence, bundle.quality_gates["chain_valid"] == "passed"
    asked = approvals.of_run(tx, run.id)
    pending = next((a for a in asked if a.state is ApprovalState.PENDING), None)
    patch, with_waits = _patch(records, pending), visit.query.get("waits") != "out"
    proof = facts.proof or _last_verdict(records)
    stands = standing(tx, run)
    return visit.show(
        "run.html",
        # The last record, that the summary was published, comes after the end.
        live=not run.ended_at or now() - run.ended_at < _AFTERMATH,
        working=not run.ended_at,
        run=run,
        card=card,
        team=teams.get(tx, run.team),
        facts=facts,
        standing=stands,
        elapsed=(run.ended_at or now()) - run.started_at,
        state=state_of(stands),
        ending=next((r.payload.get("reason") for r in records if r.kind == "run_ended"), ""),
        line=views.line_of(tx, card),
        tries=history.tries(tx, card.id),
        links=[
            web_link("The request on GitHub", card.details.url),
            facts.pull and web_link(f"Pull request #{facts.pull.number}", facts.pull.url),
        ],
        places=[place(hit) for hit in facts.hits[:5]],
        ballot=ballot(visit, pending) if pending else None,
        with_waits=with_waits,
        timeline=timeline(run, taken, records, with_waits),
        layout=lay_out(run.graph),
        path=_path(run, taken),
        attempts=attempts_in(records),
        escalations=[record.payload for record in records if record.kind == "escalation"],
        opinions=[r for r in records if r.kind == "claim" and r.payload.get("about") in _OPINIONS],
        tiers=list(Tier),
        rungs=list(Rung),
        origin=facts.patch and facts.patch.summary and origin(facts.patch),
        patch=patch,
        diff=patch and diffs.page_of(patch.payload["diff"], 1),
        size=facts.patch and phrases.size(facts.patch.size),
        proof=proof,
        caveats=facts.proof and proofs.caveats(facts.proof),
        proof_is_current=facts.proof is not None,
        tests=list(_tests(proof)) if proof else [],
        bundle=bundle,
        fault=None if intact else chain.first_fault(map(dict, records)),
        records=records[:RECORDS_A_PAGE],
        spent=spending.on_card(tx, card.id),
        allowance=phrases.allowance(run.policy.budget("card")),
    )


def _patch(records: Sequence[Record], pending: Approval | None) -> Record | None:
    """Beside a request for approval, only ever the diff of its commit."""
    patches = (record for record in reversed(records) if record.kind == "patch")
    return next((p for p in patches if not pending or p.payload["commit"] == pending.sha), None)


def _last_verdict(records: Sequence[Record]) -> Proof | None:
    payload = next((record.payload for record in reversed(records) if record.kind == "verdict"), None)
    return Proof(**{k: v for k, v in payload.items() if k in Proof.model_fields}) if payload else None


def _path(run: Run, taken: Sequence[Step]) -> dict[str, object]:
    members = [step.member for step in taken] + [END] * (run.state is RunState.SUCCEEDED)
    moves = {
        (step.member, following, step.outcome != Outcome.DONE)
        for step, following in zip(taken, members[1:], strict=False)
    }
    return {"members": members, "moves": moves}


def _tests(proof: Proof) -> Iterator[tuple[str, str, str, str]]:
    """Each test that tells something, the gravest first: its name, a remark, and before and after."""
    own = "the verifier's own"
    groups = (
        (proof.broken_tests, "", "not failing", "fails"),
        (proof.acceptance_failed, own, "fails", "fails"),
        (proof.removed_tests, "", "present", "removed"),
        (["The gate as a whole"] * (proof.gate_fixed and not proof.fixed_tests), "", "fails", "passes"),
        (proof.fixed_tests, "", "fails", "passes"),
        (proof.acceptance_passed, own, "fails", "passes"),
        (proof.already_red, "", "fails", "fails"),
        (proof.flaky, "not counted", "flaky", "flaky"),
    )
    for names, remark, before, after in groups:
        yield from ((name, remark, before, after) for name in names)
