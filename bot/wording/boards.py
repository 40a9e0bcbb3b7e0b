"""How boards and cards read."""

from agents.messages.portfolio import Board, CardLine, CardWaits, NotStarted, Split, Stranded
from agents.messages.runs import Started
from agents.messages.teams import Found
from bot.commands.replies import Cancelled, LogPreview, PatchPreview, Status
from bot.wording.phrases import clipped, diff_preview, duration, sentence, short, size, some
from bot.wording.runs import WAITS, headline, place
from bot.wording.text import Text, bullets, joined, lines, link, mentions, pre, sentences, t
from bot.wording.word import word
from storage.cards import Lane
from storage.runs import WaitsFor
from storage.steps import Step

_OBSTACLES = {
    "pause": "The team is paused. It starts by itself after `!resume {}`.",
    "work_limit": "The team is at its `work_limit`. It starts by itself when there is room: see `!plan {}`.",
    "approval_limit": "The team is at its `approval_limit`. It starts by itself once people have decided"
    " some of the others: see `!rollup {}`.",
}


def lane_name(lane: Lane) -> str:
    return lane.replace("_", " ")


def card_line(card: CardLine, *more: object, why: bool = False) -> Text:
    """`why` adds the reason for which it is blocked."""
    state = WAITS[card.wait] if card.wait and card.wait is not WaitsFor.CARDS else ""
    if card.blocked:
        state = f"blocked: {clipped(card.blocked, 90)}" if why else "blocked"
    after = card.after and not (why and card.blocked) and t("after {}", some(card.after))
    notes = [*more, state, after, card.foundation and "foundation"]
    return joined([t("**{}**", card.id), clipped(card.title, 70), *notes], " · ")


@word.register
def _(message: Started) -> Text:
    return sentences(
        t("**{}** · {} · started.", message.card, message.title), link("Follow it", message.room)
    )


@word.register
def _(message: Cancelled) -> Text:
    parts = message.parts and t(", and so are its parts {}", some(message.parts, 8))
    return t("**{0}** is cancelled{1}. `!retry {0}` starts it again.", message.card, parts or "")


@word.register
def _(message: CardWaits) -> Text:
    card = message.card
    head = joined([t("**{}**", card.id), card.title, lane_name(card.lane)], " · ")
    blocked = card.blocked and t("**Blocked:** {}", clipped(card.blocked, 1500))
    if card.lane is Lane.CANCELLED or (card.blocked and not card.queued):
        onward = t("`!retry {}` starts it.", card.id)
    else:
        onward = _wait(message) or t("It waits for no other card. `!status {}` follows it.", card.id)
    return lines(head, _relations(message), blocked, onward)


def _relations(waits: CardWaits) -> Text:
    card = waits.card
    return sentences(
        card.foundation and "A foundation card.",
        waits.parent and t("Part of `{}`.", waits.parent),
        card.holds_up and t("It holds up {}.", some(card.holds_up, 8)),
    )


def _wait(waits: CardWaits) -> Text | None:
    card = waits.card
    if card.after:
        blocker, verb = (card.after[0], "is") if len(card.after) == 1 else ("CARD", "are")
        cause = (
            t("`!retry {}` brings that back.", blocker)
            if card.blocked
            else t("It starts by itself when {} {} merged.", some(card.after, 8), verb)
        )
        return sentences(cause, t("`!unlink {} after {}` ends the wait.", card.id, blocker))
    return t(_OBSTACLES[waits.obstacle], card.id.rpartition("-")[0]) if waits.obstacle else None


@word.register
def _(message: Split) -> Text:
    last = t("**{}** · {} · after all of those", message.card, clipped(message.last, 70))
    return lines(
        f"This is large, so I've split it into {len(message.parts) + 1} cards, which share its budget:",
        bullets([*map(card_line, message.parts), last]),
        t("Each starts by itself. `!plan` shows the order, and `!cancel {}` stops them all.", message.card),
    )


@word.register
def _(message: Stranded) -> Text:
    one, blocker = len(message.cards) == 1, message.blocker
    card = message.cards[0] if one else "CARD"
    onward = [
        not message.torn_down and t("`!retry {}` brings that back", blocker),
        t("`!unlink {} after {}` goes on without it", card, blocker),
        t("`!cancel {}` gives up", card),
    ]
    return lines(
        t(
            "{} {} {} for **{}**, {}.",
            mentions(message.people),
            some(message.cards, 10),
            "is blocked: it waits" if one else "are blocked: they wait",
            blocker,
            "whose team was torn down" if message.torn_down else "which was cancelled",
        ),
        joined(onward, " · "),
    )


@word.register
def _(message: NotStarted) -> Text:
    return lines(
        t(
            "{} **{} could not start.** {}",
            mentions(message.people),
            message.card,
            sentence(message.reason, 900),
        ),
        t("`!retry {}` tries again.", message.card),
    )


@word.register
def _(board: Board) -> Text:
    if not board.counts:
        return t("The board of **{}** is empty. Add work with `!fix TEXT`.", board.team)
    lanes = (
        lines(
            t("**{}** ({})", lane_name(lane).capitalize(), f"{board.counts[lane]:,}"),
            bullets(map(card_line, cards), total=board.counts[lane]),
        )
        for lane, cards in board.lanes.items()
        if lane in board.counts
    )
    return lines(t("The board of **{}**", board.team), *lanes, t("`!status CARD` says more."))


@word.register
def _(status: Status) -> Text:
    card, patch = status.standing.card, status.patch
    onward = None
    if status.merged:
        onward = t("Merged as {}. `!proof {}` has the record.", short(status.merged), card)
    elif status.links.card.queued:
        onward = _wait(status.links)
    elif status.blocked or status.lane is Lane.CANCELLED:
        onward = t("`!retry {}` starts it again.", card)
    elif status.standing.wait is WaitsFor.APPROVAL:
        onward = t("`!patch {0}` shows the change, and `!approve {0}` or `!reject {0}` decides.", card)
    return lines(
        headline(status.standing),
        f"Lane: {lane_name(status.lane)}. Steps: {' → '.join(map(_step, status.steps[-20:])) or 'none yet'}.",
        _relations(status.links),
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
