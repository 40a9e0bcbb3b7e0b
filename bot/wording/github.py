"""How news from GitHub reads in a room."""

from itertools import zip_longest

from agents.messages.github import (
    DiscardRequest,
    ForkRequest,
    IssuesOffered,
    LeftToPeople,
    PushRequest,
    RepairOffered,
    Reviewed,
)
from bot.wording.approvals import choices, diff_of
from bot.wording.phrases import clipped, count, short, size, some
from bot.wording.text import Text, bullets, lines, mentions, sentences, t, web_link
from bot.wording.word import word


@word.register
def _(message: IssuesOffered) -> Text:
    listed = [
        t("“{}” {}", clipped(issue.title, 120), web_link(f"#{issue.number}", issue.url))
        for issue in message.issues
    ]
    if message.total == 1:
        return lines(t("**New issue** {}", listed[0]), "👍 starts work on it.")
    return lines(
        t("**{}**", count(message.total, "new issue")),
        bullets(
            (sentences(key, issue) for issue, key in zip_longest(listed, message.keys)), total=message.total
        ),
        t("Tap a number to start work on that one, or send `!fix #N`."),
    )


@word.register
def _(message: RepairOffered) -> Text:
    failed = t(
        "**CI is red** on `{}` at {}: {}.", message.branch, short(message.commit), some(message.checks)
    )
    return lines(sentences(failed, web_link("Open the log", message.url)), "👍 starts work on it.")


@word.register
def _(request: PushRequest) -> Text:
    what = f"rolls back {request.rolls_back}" if request.rolls_back else "changes workflow files"
    return lines(
        t("{} **{} {}**, {}.", mentions(request.people), request.card, what, size(request.patch.size)),
        request.workflows
        and t("Once pushed, {} can run with the repository's secrets.", some(request.workflows)),
        t("Push {}? This merges nothing.", short(request.patch.commit)),
        t("“{}”", request.title),
        diff_of(request),
        choices(request, "push"),
    )


@word.register
def _(request: ForkRequest) -> Text:
    pull = web_link(f"Pull request #{request.pull.number}", request.pull.url)
    return lines(
        t(
            "{} **{} comes from a fork**, {}. {}",
            mentions(request.people),
            request.card,
            size(request.patch.size),
            pull,
        ),
        t(
            "Run the code of {}, by {}, in the sandbox? This approves nothing on GitHub.",
            short(request.patch.commit),
            request.author,
        ),
        t("“{}”", clipped(request.title, 200)),
        diff_of(request),
        choices(request, "run it"),
    )


@word.register
def _(request: DiscardRequest) -> Text:
    return lines(
        t(
            "{} **Delete `{}`?** It is at {}, which isn't merged.",
            mentions(request.people),
            request.branch,
            short(request.commit),
        ),
        choices(request, "delete it"),
    )


@word.register
def _(message: LeftToPeople) -> Text:
    return sentences(
        t(
            "{} **{} is ready for you on GitHub.** Its verdict is {}.",
            mentions(message.people),
            message.card,
            message.verdict,
        ),
        web_link(f"Pull request #{message.pull.number}", message.pull.url),
    )


@word.register
def _(message: Reviewed) -> Text:
    return sentences(
        t(
            "**{}** at {}. {}",
            message.verdict.capitalize(),
            short(message.commit),
            clipped(message.reason, 700),
        ),
        web_link(f"The review of #{message.comment.number}", message.comment.url),
    )
