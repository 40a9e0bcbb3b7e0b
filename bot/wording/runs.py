"""How a run reads in its thread."""

from collections.abc import Sequence
from typing import assert_never

from agents.facts import Method, Patch
from agents.ladders.climb import Rung
from agents.messages.runs import (
    Accepted,
    Awaiting,
    Blocked,
    Concluded,
    Dispatch,
    Dropped,
    Handoff,
    LiveCard,
    Located,
    MergeWaits,
    Patched,
    Question,
    Retrying,
    SentBack,
    Standing,
    Summary,
    Verified,
)
from agents.proof.results import Verdict
from agents.search.hits import Hit
from agents.workspace.changes import Commit
from bot.wording import proofs
from bot.wording.phrases import clipped, cost, count, duration, sentence, short, size, some, tail
from bot.wording.text import Text, bullets, joined, lines, mentions, sentences, t, text, web_link
from bot.wording.word import word
from config.graph import Member
from storage.cards import Kind
from storage.runs import RunState, WaitsFor

WAITS = {
    WaitsFor.APPROVAL: "waiting for approval",
    WaitsFor.ANSWER: "waiting for an answer",
    WaitsFor.REPOSITORY: "waiting for the repository",
    WaitsFor.MERGE: "waiting to be merged on GitHub",
    WaitsFor.BUDGET: "waiting for budget",
    WaitsFor.RESUME: "paused",
    WaitsFor.OUTSIDE: "waiting for an outside agent",
    WaitsFor.CARDS: "waiting for other cards",
    WaitsFor.RETRY: "waiting to try again",
}
_AT_WORK: dict[str | None, str] = {
    Member.LEAD: "reading the request",
    Member.LOCATOR: "locating",
    Member.FIXER: "fixing",
    Member.VERIFIER: "verifying",
    Member.DELIVERY: "delivering",
    Member.APPROVAL: "approved",
    Member.MERGE: "merging",
    Member.REVIEWER: "reviewing",
    Member.ARCHIVIST: "writing the record",
    None: "writing the record",
}
_LEADS_STEPS = (Member.DELIVERY, Member.APPROVAL, Member.MERGE)
_RUNGS = {
    Rung.GREEDY: "",
    Rung.BEST_OF: " (the best of several)",
    Rung.TREE: " (refined on its failing tests)",
    Rung.FUSION: " (fused from partial successes)",
}
_TRIED = {Method.AUTOFIX: "the project's autofixers", Method.CODER: "the coder", Method.REVERT: "a revert"}


def headline(run: Standing) -> Text:
    elapsed = duration(run.seconds) if run.seconds else ""
    return joined([t("**{}**", run.card), run.title, state_of(run), elapsed, cost(run.usage)], " · ")


def state_of(run: Standing) -> str:
    match run.state:
        case RunState.QUEUED | RunState.DISPATCHED:
            return "starting"
        case RunState.AWAITING_DISPATCH:
            return "waiting for the homeserver"
        case RunState.RUNNING | RunState.AWAITING_APPROVAL | RunState.VERIFYING:
            working = _AT_WORK.get(run.member, f"with {run.member}")
            return WAITS[run.wait] if run.wait else f"{working}: {run.doing}" if run.doing else working
        case RunState.SUCCEEDED:
            return "merged" if run.merged else "finished"
        case RunState.FAILED:
            return "blocked"
        case RunState.CANCELLED:
            return "cancelled"
        case unknown:
            assert_never(unknown)


def place(hit: Hit) -> Text:
    where = t("`{}`", f"{hit.path}:{hit.line}" if hit.line > 1 else hit.path)
    return t("{}, `{}`", where, hit.symbols[0]) if hit.symbols else where


def origin(patch: Patch) -> Text:
    match patch.method:
        case Method.AUTOFIX:
            return t("Made by the project's own autofixers: `{}`.", clipped(patch.summary, 200))
        case Method.REVERT:
            return t("**This is a revert** of {}.", clipped(patch.summary, 200))
        case Method.PERSON:
            return t("A person's branch, `{}`.", patch.summary)
        case Method.CODER:
            return t("The coder says: {}", sentence(patch.summary, 400))


def _culprit(commit: Commit, changed: Sequence[str] = ()) -> Text:
    return t(
        "Broken by {} “{}”, by {}{}.",
        short(commit.sha),
        clipped(commit.subject, 120),
        clipped(commit.author, 60),
        t(", which changed {}", some(changed)) if changed else "",
    )


def _onward(handoff: Handoff) -> str:
    return f"→ {Member.LEAD if handoff.next in _LEADS_STEPS else handoff.next}" if handoff.next else ""


@word.register
def _(message: Dispatch) -> Text:
    return t("Dispatch **{}**: {} (asked by {})", message.card, message.title, message.requester)


@word.register
def _(message: LiveCard) -> Text:
    return headline(message.standing)


@word.register
def _(message: Accepted) -> Text:
    gate = clipped(message.gate, 200)
    if message.work is Kind.CHECK and message.patch:
        patch = message.patch
        return t(
            "Checking `{}` at {}: {}. {}",
            patch.summary,
            short(patch.commit),
            size(patch.size),
            _onward(message),
        )
    rated = message.difficulty and f"{message.difficulty.capitalize()}."
    source = web_link("On GitHub", message.url)
    if len(message.accept) > 1:
        criteria = bullets((clipped(criterion, 300) for criterion in message.accept), most=8)
        return lines(sentences(rated, "Done when:"), criteria, sentences(source, _onward(message)))
    done = (
        t("Done when: {}", sentence(message.accept[0], 400))
        if message.accept
        else t("Done when `{}` passes.", gate)
    )
    return sentences(rated, done, source, _onward(message))


@word.register
def _(message: Located) -> Text:
    red, brief = message.red, message.brief
    likeliest = joined(map(place, message.hits[: 1 if red else 3]), "; ")
    return sentences(
        red and t("The gate is red: {}.", some([*red.failed_commands, *red.failed])),
        red
        and (
            _culprit(message.culprit, message.changed)
            if message.culprit
            else "No green commit was found to bisect from."
        ),
        not message.culprit
        and (t("Likeliest: {}.", likeliest) if likeliest else "No file matches the report."),
        brief and brief.cause and sentence(brief.cause, 500),
        brief and brief.cause and ("Reproduced." if brief.confirmed else "Not reproduced."),
        _onward(message),
    )


@word.register
def _(message: Patched) -> Text:
    patch, made = message.patch, message.candidate
    tries = made and ("first try" if made.number == 1 else f"try {made.number}{_RUNGS[made.rung]}")
    how = joined([size(patch.size), tries, message.tier and f"on the {message.tier} tier"], ", ")
    stopped = made and made.stopped and f"It was stopped early ({made.stopped})."
    return sentences(t("{}.", how), origin(patch), stopped, _onward(message))


@word.register
def _(message: Verified) -> Text:
    proof = message.proof
    said = proofs.verdict(proof)
    if proof.verdict is Verdict.SUSPECT and message.next is Member.FIXER:
        return lines(said, proofs.caveats(proof), _onward(message))
    return sentences(said, _onward(message))


@word.register
def _(message: SentBack) -> Text:
    return sentences(clipped(message.reason, 900), _onward(message))


@word.register
def _(message: Concluded) -> Text:
    grown = message.patch and f"The change is now {size(message.patch.size)}."
    return sentences(
        t("**{}**: {}", message.member, sentence(message.summary, 1500)), grown, _onward(message)
    )


@word.register
def _(message: Question) -> Text:
    asks = t(
        "{} **{}** needs an answer: {}",
        mentions(message.people),
        message.card,
        clipped(message.question, 1500),
    )
    return lines(asks, t("Answer in this thread, or `!cancel {}`.", message.card))


@word.register
def _(message: MergeWaits) -> Text:
    waits = t(
        "{} **{}** has to wait. {}", mentions(message.people), message.card, clipped(message.reason, 1500)
    )
    return lines(waits, t("It goes on by itself once the way is clear. Or `!cancel {}`.", message.card))


@word.register
def _(message: Awaiting) -> Text:
    return text(clipped(message.reason, 900))


@word.register
def _(message: Retrying) -> Text:
    return t("{} I'll keep trying for a few minutes.", sentence(message.reason, 600))


@word.register
def _(message: Blocked) -> Text:
    card = message.card
    found = [
        message.culprit and _culprit(message.culprit),
        message.hits
        and not message.culprit
        and t("Likeliest: {}.", joined(map(place, message.hits[:3]), "; ")),
        message.tried and f"Tried {', '.join(dict.fromkeys(_TRIED[method] for method in message.tried))}.",
    ]
    onward = [
        t("`!retry {}` tries again", card),
        (message.hits or message.tried) and t("`!check BRANCH` in this thread proves a fix of your own"),
        message.has_patch and t("`!patch {}` shows the last patch", card),
        message.output and t("`!log {}` has the output", card),
        t("`!cancel {}` gives it up", card),
    ]
    return lines(
        t("{} **{} is blocked** ({}).", mentions(message.people), card, message.title),
        text(message.reason[:2000]),
        bullets(found),
        tail(message.output),
        joined(onward, " · "),
    )


@word.register
def _(message: Dropped) -> Text:
    again = message.can_retry and t("`!retry {}` starts it again.", message.card)
    return sentences(t("**{}** is closed. {}", message.card, sentence(message.reason, 600)), again)


@word.register
def _(message: Summary) -> Text:
    merged = t(
        "**{} is merged** into `{}` as {}, {}.",
        message.card,
        message.target,
        short(message.merged),
        f"by {message.merged_by}" if message.merged_by else f"approved by {', '.join(message.approvers)}",
    )
    ended = t("**{}** has finished{}.", message.card, "" if message.is_review else ", with no merge")
    return sentences(
        merged if message.merged else ended,
        t("{}, chain `{}`, signed.", count(message.records, "record"), message.head),
        t("`patchroom verify {}` checks it offline.", message.file),
    )
