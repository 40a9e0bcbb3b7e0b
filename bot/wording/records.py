"""How proofs, runbooks and decisions read."""

from agents.messages.teams import Recalled
from agents.record.decisions import Decision
from bot.commands.replies import Decided, DecisionLog, ProofSummary
from bot.wording.phrases import clipped, count
from bot.wording.text import Text, bullets, lines, t
from bot.wording.word import word


@word.register
def _(proof: ProofSummary) -> Text:
    gates = (f"{name}: {result}".replace("_", " ") for name, result in proof.quality_gates.items())
    return lines(
        t(
            "**{}** · {} · {} · chain `{}`",
            proof.card,
            proof.state.replace("_", " "),
            count(proof.records, "record"),
            proof.head,
        ),
        bullets(gates),
        t("Check it offline: `patchroom verify {} --key {}`", proof.file, proof.signer),
    )


@word.register
def _(message: Recalled) -> Text:
    if not message.runbooks:
        return t("No runbook matches that. Each finished run on this repository leaves one.")
    return lines(
        *(
            lines(
                t("**{}** · {}", runbook.card, runbook.title),
                bullets(clipped(line, 300) for line in runbook.text.splitlines()),
            )
            for runbook in message.runbooks
        )
    )


@word.register
def _(message: Decided) -> Text:
    return t("Recorded as decision {}. `!decisions` shows the log.", message.number)


@word.register
def _(log: DecisionLog) -> Text:
    if not log.newest:
        return t("**{}** has no decisions yet. Record one with `!decide TEXT`.", log.team)
    return lines(
        t("**{}** has {}. The newest:", log.team, count(log.total, "decision")),
        bullets(map(_decision, log.newest)),
    )


def _decision(entry: Decision) -> Text:
    return lines(
        t("**{}.** {} ({})", entry.number, clipped(entry.decision, 400), entry.by),
        entry.reverses and f"Reverses {entry.reverses}.",
        entry.evidence and f"Evidence: {clipped(entry.evidence, 300)}",
        entry.open_question and f"Open question: {clipped(entry.open_question, 300)}",
    )
