"""How a verdict and its findings read."""

from agents.proof.results import Finding, Proof
from bot.wording.phrases import clipped, count, some
from bot.wording.text import Text, bullets, lines, pre, t, text


def verdict(proof: Proof) -> Text:
    return t("**{}.** {}", proof.verdict.capitalize(), clipped(proof.reason, 700))


def caveats(proof: Proof) -> Text:
    """What an approver should weigh, the gravest first."""
    findings = sorted(proof.findings, key=lambda finding: (not finding.suspect, not finding.before))
    return bullets(
        [
            proof.removed_tests
            and t("Removes {}: {}.", count(len(proof.removed_tests), "test"), some(proof.removed_tests)),
            proof.already_red and t("Red before this change, and still red: {}.", some(proof.already_red)),
            proof.flaky and t("Flaky, so not counted: {}.", some(proof.flaky)),
            *map(_finding, findings),
        ],
        most=10,
    )


def _finding(finding: Finding) -> Text:
    place = f"{finding.path}:{finding.line}" if finding.line else finding.path
    said = (
        t("`{}` {}", clipped(place, 150), clipped(finding.text, 300))
        if place
        else text(clipped(finding.text, 300))
    )
    if not (finding.before or finding.after):
        return said
    return lines(said, pre(f"before: {clipped(finding.before, 200)}\nafter:  {clipped(finding.after, 200)}"))
