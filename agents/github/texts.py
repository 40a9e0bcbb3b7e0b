"""What the team writes on GitHub. Anyone may read it, so it names nobody from the room."""

from collections.abc import Sequence

from agents.facts import Facts, Method
from agents.forge.github.checks import Checks, CheckState
from agents.forge.github.house_style import Description
from agents.forge.github.markdown import code, code_block, inert
from agents.forge.github.pulls import Files
from agents.proof.results import Proof, Verdict
from config.redaction import end_of, start_of
from storage.cards import Card
from storage.evidence import Record
from storage.runs import Run, RunState

_MOST_NAMES = 10
_MOST_FINDINGS = 30
_LONGEST_CLAIM = 4000
_OUTPUT = 3000

_CHANGE = {
    Method.AUTOFIX: "Made by the project's own autofixers: {}",
    Method.REVERT: "This is a revert of {}.",
    Method.PERSON: "The commits of the branch {}.",
    Method.CODER: "The model's account: {}",
}


def description(card: Card, facts: Facts) -> Description:
    assert facts.patch and facts.proof
    culprit, brief, details = facts.breakage.culprit, facts.brief, card.details
    cause = [
        details.checks and f"{_names(details.checks)} failed on {details.commit}.",
        culprit and f"Bisecting shows that {culprit.sha} ({code(culprit.subject)}) broke the gate.",
        brief and brief.cause and f"The model's finding: {inert(start_of(brief.cause, _LONGEST_CLAIM))}",
    ]
    return Description(
        cause=_paragraphs(*cause) or inert(card.title),
        change=_CHANGE[facts.patch.method].format(inert(start_of(facts.patch.summary, _LONGEST_CLAIM))),
        proof=_proof(facts.proof),
        closes=f"Fixes #{details.issue}" if details.issue else "",
    )


def summary(run: Run, facts: Facts, cancelled: bool, head: Record, signer: str) -> str:
    if facts.merged:
        state = f"is merged as {facts.merged}"
    elif cancelled:
        state = "was cancelled"
    elif run.state is RunState.FAILED:
        state = "is blocked, and needs a maintainer"
    else:
        state = "is open"
    return _paragraphs(
        f"**Patchroom: {run.card} {state}.**",
        facts.proof and _proof(facts.proof),
        f"{head.number} records, chain `{head.hash}`, signer `{signer}`. In the team's room, "
        f"`!proof {run.card}` gives the signed bundle, which `patchroom verify` checks offline.",
    )


def review(commit: str, proof: Proof, files: Files, checks: Checks, prose: str) -> str:
    states = [f"{state}: {_names(names)}" for state in CheckState if (names := checks.names(state))]
    unread = files.left_out and f", from {files.count - files.left_out:,} of {files.count:,} files"
    return _paragraphs(
        f"**Patchroom's review of {commit}** (+{files.added:,} −{files.removed:,}, files: {files.count:,})",
        _proof(proof),
        proof.verdict is Verdict.FAILED and code_block(end_of(proof.output, _OUTPUT)),
        states and f"Checks {'; '.join(states)}.",
        prose and f"**The model's reading{unread or ''}**\n\n{inert(prose)}",
        "This is a comment, not an approval.",
    )


def _proof(proof: Proof) -> str:
    # Why a proof was blocked is about the bots' own machine.
    reason = "The tests could not be run." if proof.verdict is Verdict.BLOCKED else inert(proof.reason)
    notes = [
        proof.removed_tests and f"Removes the tests {_names(proof.removed_tests)}.",
        proof.already_red and f"Red before this change, and still red: {_names(proof.already_red)}.",
        proof.flaky and f"Flaky, so not counted: {_names(proof.flaky)}.",
        *(
            f"{code(f'{finding.path}:{finding.line}')} {inert(' '.join(finding.text.split()))}"
            for finding in sorted(proof.findings, key=lambda finding: not finding.suspect)[:_MOST_FINDINGS]
        ),
    ]
    listed = "\n".join(f"- {note}" for note in notes if note)
    # A line of its own, or an indented block after it would read as part of the list.
    tested = f"Tested at {proof.head}, against {proof.base}."
    return _paragraphs(f"**{proof.verdict.capitalize()}.** {reason}", listed, tested)


def _names(names: Sequence[str]) -> str:
    more = f" and {len(names) - _MOST_NAMES:,} more" if len(names) > _MOST_NAMES else ""
    return ", ".join(code(start_of(name, 200)) for name in names[:_MOST_NAMES]) + more


def _paragraphs(*parts: object) -> str:
    return "\n\n".join(str(part) for part in parts if part)
