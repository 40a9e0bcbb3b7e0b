"""How boards and cards read."""

from agents.messages.runs import Started
from agents.messages.teams import Found
from bot.commands.replies import (
    Board,
    Cancelled,
    CardLine,
    LogPreview,
    PatchPreview,
    Rollup,
    Status,
    TeamRollup,
)
from bot.wording.phrases import clipped, cost, count, diff_preview, duration, short, size
from bot.wording.runs import WAITS, headline, place
from bot.wording.text import Text, bullets, joined, lines, link, pre, sentences, t
from bot.wording.word import word
from storage.cards import Lane
from storage.runs import WaitsFor
from storage.steps import Step

_NOTES: dict[str, str] = {wait.value: words for wait, words in WAITS.items()}


def _lane(lane: Lane) -> str:
    return lane.replace("_", " ")


def _card(card: CardLine) -> Text:
    return joined([t("**{}**", card.id), clipped(card.title, 70), _NOTES.get(card.note, card.note)], " · ")


@word.register
def _(message: Started) -> Text:
    return sentences(
        t("**{}** · {} · started.", message.card, message.title), link("Follow it", message.room)
    )


@word.register
def _(message: Cancelled) -> Text:
    return t("**{0}** is cancelled. `!retry {0}` starts it again.", message.card)


@word.register
def _(board: Board) -> Text:
    if not board.counts:
        return t("The board of **{}** is empty. Add work with `!fix TEXT`.", board.team)
    lanes = (
        lines(
            t("**{}** ({})", _lane(lane).capitalize(), f"{board.counts[lane]:,}"),
            bullets(map(_card, cards), total=board.counts[lane]),
        )
        for lane, cards in board.lanes.items()
        if lane in board.counts
    )
    return lines(t("The board of **{}**", board.team), *lanes, t("`!status CARD` says more."))


@word.register
def _(rollup: Rollup) -> Text:
    if not rollup.teams:
        return t("No teams yet. Start one with `!spinup NAME REPO`.")
    others = rollup.others and t(
        "And {}, of which {} need a person. `!rollup TEAM` shows one.",
        count(rollup.others, "more team"),
        f"{rollup.others_needing_people:,}",
    )
    most = 25 if len(rollup.teams) == 1 else 4
    return lines(*(_team(team, most) for team in rollup.teams), others)


def _team(team: TeamRollup, most: int) -> Text:
    counts = ", ".join(f"{team.lanes[lane]:,} {_lane(lane)}" for lane in Lane if lane in team.lanes)
    total = count(sum(team.lanes.values()), "card")
    cards = f"{total}: {counts}" if counts else "no cards"
    blocked = (card.but(note=f"blocked: {clipped(card.note, 90)}") for card in team.blocked)
    return lines(
        joined([t("**{}**", team.name), cards, cost(team.spent), team.paused and "paused"], " · "),
        bullets(map(_card, (*team.waiting, *blocked)), most),
    )


@word.register
def _(status: Status) -> Text:
    card, patch = status.standing.card, status.patch
    onward = None
    if status.merged:
        onward = t("Merged as {}. `!proof {}` has the record.", short(status.merged), card)
    elif status.blocked or status.lane is Lane.CANCELLED:
        onward = t("`!retry {}` starts it again.", card)
    elif status.standing.wait is WaitsFor.APPROVAL:
        onward = t("`!patch {0}` shows the change, and `!approve {0}` or `!reject {0}` decides.", card)
    return lines(
        headline(status.standing),
        f"Lane: {_lane(status.lane)}. Steps: {' → '.join(map(_step, status.steps[-20:])) or 'none yet'}.",
        patch and t("Patch {}: {}.", short(patch.commit), size(patch.size)),
        status.verdict and t("**{}.** {}", status.verdict.capitalize(), clipped(status.verdict_reason, 700)),
        status.blocked and t("**Blocked:** {}", clipped(status.blocked, 1500)),
        sentences(onward, link("Open the thread", status.room, status.thread)),
    )


def _step(step: Step) -> str:
    if step.ended_at is None:
        return f"{step.member} (now)"
    seconds = (step.ended_at - step.started_at) // 1000
    return f"{step.member} ({duration(seconds)})" if seconds else step.member


@word.register
def _(message: PatchPreview) -> Text:
    patch = message.patch
    return lines(
        t(
            "**{}** · {} · {}{}",
            message.card,
            short(patch.commit),
            size(patch.size),
            message.branch and t(" · on `{}`", message.branch),
        ),
        diff_preview(message.diff),
        not message.diff_is_whole and "The attached file has the rest.",
        not message.file_is_whole and "The diff is too long even for the file. Read the commit with git.",
    )


@word.register
def _(message: LogPreview) -> Text:
    cut = "" if message.whole else " The attached file has all that was kept."
    return lines(t("The output for **{}**.{}", message.subject, cut), pre(message.tail))


@word.register
def _(message: Found) -> Text:
    if not message.hits:
        return t("No file matches that. Try a name, an error message or a traceback.")
    return bullets(t("{}: {}", place(hit), clipped("; ".join(hit.why[:3]), 250)) for hit in message.hits)
