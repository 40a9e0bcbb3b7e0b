"""The runbook of a finished run, written from its facts."""

from agents.facts import Facts
from config.accounts import Account
from storage import cards, evidence, runbooks, teams
from storage.database import Tx
from storage.runbooks import Runbook
from storage.runs import Run

_LONGEST_PART = 1000
_MOST_LISTED = 10


def write_runbook(tx: Tx, run: Run, ending: str = "", step: int | None = None) -> None:
    """Once for each run. `ending` is why it stopped short of a merge."""
    if evidence.last(tx, evidence.run_chain(run.id), "runbook"):
        return
    card, facts = cards.get(tx, run.card), Facts.of(run)
    outcome = f"Merged as {facts.merged[:7]}." if facts.merged else f"Not merged. {ending}"
    text = f"{account_of_run(tx, run)}\nOutcome: {tx.redactor.text(outcome)[:_LONGEST_PART]}".strip()
    runbook = Runbook(
        source=teams.get(tx, run.team).source,
        card=card.id,
        title=tx.redactor.text(card.title),
        text=text,
        merged=bool(facts.merged),
        paths=facts.patch.paths[:_MOST_LISTED] if facts.patch else (),
    )
    runbooks.add(tx, runbook)
    evidence.for_run(tx, run.id, Account.ARCHIVIST, "runbook", {"text": text}, step)


def account_of_run(tx: Tx, run: Run) -> str:
    """What the run has found so far, a line for each fact."""
    card, facts = cards.get(tx, run.card), Facts.of(run)
    culprit, patch, proof = facts.breakage.culprit, facts.patch, facts.proof
    paths = patch.paths[:_MOST_LISTED] if patch else ()
    parts = {
        "Symptom": facts.spec or card.details.text,
        "Failing": ", ".join(facts.red.failed[:_MOST_LISTED]) if facts.red else "",
        "Broken by": f"{culprit.sha[:7]} {culprit.subject}" if culprit else "",
        "Cause (the model's claim)": facts.brief.cause if facts.brief else "",
        "Reproduce": facts.brief.reproduce if facts.brief else "",
        "Tiers that failed": " ".join(facts.climb.left_behind),
        "Change": f"{patch.method}: {patch.summary}" if patch else "",
        "Files": ", ".join(paths),
        "Verdict": f"{proof.verdict}. {proof.reason}" if proof else "",
    }
    return "\n".join(
        f"{name}: {tx.redactor.text(part)[:_LONGEST_PART]}" for name, part in parts.items() if part
    )
