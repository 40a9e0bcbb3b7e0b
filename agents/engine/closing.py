"""The closing check of a run's chain and quality gates, and its summary."""

from agents.approval.requests import approvers
from agents.engine import transitions
from agents.facts import Facts
from agents.github.publishing import publish
from agents.messages.post import say
from agents.messages.runs import BundleFile, Summary
from agents.record.export import export_bundle, file_name
from agents.record.signing import Signer
from config.accounts import Account
from config.problem import Problem
from storage import approvals, cards, evidence
from storage.approvals import Action, ApprovalState
from storage.cards import Kind, Lane
from storage.database import Tx
from storage.runs import Run


def close(tx: Tx, run: Run, signer: Signer) -> None:
    gates = export_bundle(tx, run, signer).quality_gates
    if failed := ", ".join(name for name, result in gates.items() if result == "failed"):
        reason = f"The run's record fails its closing check ({failed}). Read it with !proof {run.card}."
        transitions.block(tx, run, Problem(reason))
        return
    run = transitions.succeed(tx, run)
    bundle, facts = export_bundle(tx, run, signer), Facts.of(run)
    used = (a for a in approvals.of_run(tx, run.id) if a.state is ApprovalState.CONSUMED)
    merge = evidence.last(tx, evidence.run_chain(run.id), "merge")
    summary = Summary(
        card=run.card,
        merged=facts.merged,
        target=facts.base.branch if facts.base else "",
        approvers=next((approvers(tx, a) for a in used if a.action is Action.MERGE), ()),
        merged_by=merge.payload.get("by", "") if merge else "",
        is_review=cards.get(tx, run.card).kind is Kind.REVIEW,
        records=bundle.integrity.records,
        head=bundle.integrity.head,
        signer=signer.public_key,
        file=file_name(run.card),
    )
    if not (facts.merged or summary.is_review):
        # The blueprint led to the end without a merge. What was delivered is left to people.
        cards.place(tx, run.card, Lane.IN_REVIEW if facts.branch else Lane.CANCELLED)
    publish(tx, run.card)
    say(tx, run, Account.ARCHIVIST, summary)
    say(
        tx, run, Account.ARCHIVIST, BundleFile(name=summary.file, mime="application/json", text=bundle.text())
    )
