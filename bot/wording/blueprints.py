"""How a blueprint, its revisions and the reviews that it asks for read."""

from datetime import UTC, datetime

from agents.messages.blueprints import (
    AwaitsUpload,
    ChangeReview,
    Entry,
    History,
    PlanReview,
    Saved,
    Shown,
    UploadNoticed,
)
from bot.wording.approvals import choices, diff_of
from bot.wording.phrases import clipped, count, duration, short, size
from bot.wording.text import Text, bullets, joined, lines, mentions, sentences, t
from bot.wording.word import word
from config.graph import END
from config.layout import gist, traits

_CUSTOMIZED = "The graph is customized, so the blueprint's members and routes apply only after `!recompile`."


@word.register
def _(message: Shown) -> Text:
    graph = message.graph
    members = (t("**{}**: {}", name, said) for name, node in graph.nodes.items() if (said := traits(node)))
    branches = (
        t("After **{}**, if {}: {}", name, gist(route.when), route.to)
        for name, node in graph.nodes.items()
        for route in node.routes
        if not route.when.always and not (route.goes_back and route.when.but(outcome=()).always)
    )
    return lines(
        t("**{}**, revision {}", message.team, message.revision),
        " → ".join(name for name in graph.usual_way(graph.start) if name != END),
        bullets([*members, *branches]),
        message.customized and t(_CUSTOMIZED),
        t("To change it, edit `{}` (or the graph itself, `{}`) and upload it with `!edit`.", *message.files),
    )


@word.register
def _(message: Saved) -> Text:
    if not message.changes:
        return t("That changes nothing. **{}** stays on revision {}.", message.team, message.revision)
    kept = message.live_runs and "graph" in message.changes
    return sentences(
        t("**{}** is on revision {}: {}.", message.team, message.revision, clipped(message.cause, 200)),
        f"Changed: {', '.join(message.changes)}.",
        message.customized and t(_CUSTOMIZED),
        kept and f"The old graph stays with {count(message.live_runs, 'run')} under way.",
        message.trying_gate and "Trying the gate again.",
        t("`!restore {}` undoes it.", message.revision - 1),
    )


@word.register
def _(message: History) -> Text:
    return lines(
        t("Revisions of **{}**, from the one in force", message.team),
        bullets(map(_entry, message.entries)),
        t("`!restore NUMBER` brings one back."),
    )


def _entry(entry: Entry) -> Text:
    changes = ", ".join(entry.changes)
    parts = [
        t("**{}**", entry.number),
        f"{datetime.fromtimestamp(entry.at / 1000, UTC):%Y-%m-%d %H:%M} UTC",
        entry.author,
        clipped(entry.cause, 200),
        entry.cause != f"set {changes}" and changes,
        entry.customized and "customized",
    ]
    return joined(parts, " · ")


@word.register
def _(message: AwaitsUpload) -> Text:
    return t(
        "Upload the blueprint of **{}** here within {}: a `.yaml` or `.json`, or the graph's `.md`. "
        "`!blueprint` sends the present ones.",
        message.team,
        duration(message.seconds),
    )


@word.register
def _(message: UploadNoticed) -> Text:
    return t("Send `{}` to save `{}`.", f"!edit {message.team}".strip(), clipped(message.name, 100))


def _asking(request: PlanReview | ChangeReview) -> Text:
    why = "has no model, so its check is yours" if request.instructions else "waits for your review"
    return lines(
        t("{} **{}: {} {}.**", mentions(request.people), request.card, request.member, why),
        t("“{}”", request.title),
        request.instructions and t("Its instructions: {}", clipped(request.instructions, 1500)),
    )


@word.register
def _(request: PlanReview) -> Text:
    plan = request.spec not in ("", request.title) and t("The plan: {}", clipped(request.spec, 1500))
    return lines(_asking(request), plan, "This merges nothing.", choices(request, "go on"))


@word.register
def _(request: ChangeReview) -> Text:
    patch = request.patch
    return lines(
        _asking(request),
        t("The change is {}, {}. This merges nothing.", short(patch.commit), size(patch.size)),
        diff_of(request),
        choices(request, "go on"),
    )
