"""How a request for approval reads. It must be whole on a phone, without its thread."""

from agents.messages.approvals import (
    ApprovalRequest,
    Counted,
    MergeRequest,
    PatchRequest,
    Reminder,
    SetupRequest,
    TeamKept,
)
from agents.proof.results import Verdict
from bot.commands.replies import Pending, PendingList, Voted
from bot.wording import proofs
from bot.wording.phrases import clipped, count, diff_preview, duration, short, size, some
from bot.wording.runs import origin
from bot.wording.text import Text, bullets, joined, lines, link, mentions, sentences, t, web_link
from bot.wording.word import word

_VERDICTS = {
    Verdict.PROVEN: "is proven",
    Verdict.PASSED: "passed, but no test shows the change",
    Verdict.SUSPECT: "is SUSPECT",
}


def choices(request: ApprovalRequest, act: str, *, typed: str = "approve", revise: bool = False) -> Text:
    answers = [
        f"👍 {act}" if request.by_reaction else f"reply “{typed}” to {act}",
        "👎 reject",
        revise and "reply “revise …”",
    ]
    needed = request.needed > 1 and f"It takes {request.needed} approvals."
    return sentences(t("{}.", joined(answers, " · ")), needed, f"Expires in {duration(request.expiry)}.")


def diff_of(request: PatchRequest) -> Text:
    cut = not request.diff_is_whole and t("The whole diff is attached, as {}.patch.", request.card)
    return lines(diff_preview(request.diff), cut)


@word.register
def _(request: MergeRequest) -> Text:
    patch, proof = request.patch, request.proof
    outcome = _VERDICTS.get(proof.verdict, f"is {proof.verdict}")
    typed = "approve anyway" if proof.verdict is Verdict.SUSPECT else "approve"
    return lines(
        t("{} **{} {}**, {}.", mentions(request.people), request.card, outcome, size(patch.size)),
        t(
            "Merge {} into `{}`? {}",
            short(patch.commit),
            request.target,
            web_link(f"Pull request #{request.pull.number}", request.pull.url)
            if request.pull
            else request.branch and t("It is on `{}`.", request.branch),
        ),
        request.title != f"Branch {patch.summary}" and t("“{}”", request.title),
        # A suspect verdict's reason is its first finding, which the caveats show.
        sentences(origin(patch), proof.verdict is not Verdict.SUSPECT and clipped(proof.reason, 700)),
        request.checks_pending and "Its checks are still running, and it merges only once they pass.",
        proofs.caveats(proof),
        request.dropped_tests
        and t(
            "It fails {}, which the verifier wrote without seeing it. That may be wrong, so it is dropped.",
            some(request.dropped_tests),
        ),
        diff_of(request),
        choices(request, "merge", typed=typed, revise=request.can_revise),
    )


@word.register
def _(request: SetupRequest) -> Text:
    return lines(
        t(
            "{} **{} changes what set-up installs**: {}.",
            mentions(request.people),
            request.card,
            some(request.inputs),
        ),
        t(
            "Run set-up on {}? It has a network, so read the change first. This merges nothing.",
            short(request.patch.commit),
        ),
        t("“{}”", request.title),
        diff_of(request),
        choices(request, "run set-up"),
    )


@word.register
def _(message: Counted) -> Text:
    return t("Counted {}: {} of {}.", message.person, message.have, count(message.needed, "approval"))


@word.register
def _(message: Reminder) -> Text:
    return sentences(
        mentions(message.people),
        t("The {} of **{}** still waits for approval.", message.action, message.card),
        f"It expires in {duration(message.seconds_left)}.",
        link("Open the request", message.room, message.event),
    )


@word.register
def _(message: TeamKept) -> Text:
    return t("**{}** stays as it is.", message.team)


@word.register
def _(message: Voted) -> Text:
    return t("Recorded. `!status {}` shows what came of it.", message.subject)


@word.register
def _(message: PendingList) -> Text:
    if not message.pending:
        return t("Nothing waits for your approval.")
    return lines(
        "Waiting for a 👍 on the request itself:",
        bullets(map(_pending, message.pending), total=message.total),
    )


def _pending(pending: Pending) -> Text:
    return joined(
        [
            t("**{}**", pending.subject),
            pending.title,
            sentences(pending.action, pending.commit and short(pending.commit)),
            pending.verdict,
            f"{duration(pending.seconds_left)} left",
            link("Open the request", pending.room, pending.event),
        ],
        " · ",
    )
