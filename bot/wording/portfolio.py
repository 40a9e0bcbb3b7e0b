"""How the portfolio reads: rollups, diffs, plans and the end of teams."""

from agents.messages.portfolio import (
    CardLine,
    Changes,
    Disposal,
    DisposalRequest,
    Plan,
    Rollup,
    Spared,
    Tally,
    TeamRollup,
    TeardownQuestion,
    Watching,
)
from bot.wording.approvals import choices
from bot.wording.boards import card_line, lane_name
from bot.wording.phrases import cost, count, some
from bot.wording.text import Text, bullets, joined, lines, mentions, sentences, t
from bot.wording.word import word
from config.units import show_duration
from storage.cards import Lane
from storage.news import Happened
from storage.runs import WaitsFor

_SPARED: dict[Spared, str] = {
    "standing": "Standing",
    "unused": "Never had work",
    "blocked": "With a blocked card",
    "busy": "With unfinished work",
    "awaited": "Another team waits for a card",
}


@word.register
def _(rollup: Rollup) -> Text:
    everything, quiet, needy = rollup.everything, rollup.quiet, rollup.needing_people
    if not everything.teams:
        return t("No teams yet. Start one with `!spinup NAME REPO`.")
    head = everything.teams > 1 and joined(
        [
            t("**{}**", count(everything.teams, "team")),
            count(sum(everything.lanes.values()), "card"),
            cost(everything.spent),
            needy and f"{count(needy, 'team')} need{'s' * (needy == 1)} a person",
        ],
        " · ",
    )
    folded = quiet.teams and joined([t("**{}**", count(quiet.teams, "quiet team")), _tally(quiet)], " · ")
    return lines(head, *map(_team, rollup.teams), folded, _after_rollup(rollup))


def _tally(tally: Tally) -> Text:
    counts = ", ".join(f"{tally.lanes[lane]:,} {lane_name(lane)}" for lane in Lane if lane in tally.lanes)
    total = count(sum(tally.lanes.values()), "card")
    return joined([f"{total}: {counts}" if counts else "no cards", cost(tally.spent)], " · ")


def _team(team: TeamRollup) -> Text:
    return lines(
        joined([t("**{}**", team.name), _tally(team.tally), team.paused and "paused"], " · "),
        bullets(map(_notable, team.notable.first), total=team.notable.total),
    )


def _notable(card: CardLine) -> Text:
    holds_up = card.holds_up and t("holds up {}", some(card.holds_up))
    return joined([card_line(card, _unless_said(card), why=True), holds_up], " · ")


def _unless_said(card: CardLine) -> str:
    """The lane, where nothing else in the line says how the card stands."""
    said = card.blocked or card.after or card.wait not in (None, WaitsFor.CARDS)
    return "" if said else lane_name(card.lane)


def _after_rollup(rollup: Rollup) -> Text:
    page = f"Page {rollup.page:,} of {rollup.pages:,}." if rollup.pages > 1 else ""
    if rollup.page < rollup.pages:
        return t("{} `!rollup {}` shows the next, and `!rollup TEAM` one team.", page, rollup.page + 1)
    shown = [card for team in rollup.teams for card in team.notable.first]
    if any(card.wait is WaitsFor.APPROVAL for card in shown):
        return sentences(page, t("`!approvals` lists what waits for you."))
    if shown:
        return sentences(page, t("`!status {}` says more, and `!plan` shows the order.", shown[0].id))
    return t("Nothing needs a person. `!dispatch TEAM TITLE` adds work.")


@word.register
def _(message: Changes) -> Text:
    if not message.changes:
        return t("Nothing has changed since you last asked. `!rollup` shows how things stand.")
    sections = (
        lines(
            t("**{}** ({})", what.capitalize(), f"{cards.total:,}"),
            bullets((card_line(card, why=True) for card in cards.first), total=cards.total),
        )
        for what in Happened
        if (cards := message.changes.get(what))
    )
    stop = message.watched and t("`!watch off` stops these.")
    return lines("Since you last heard:", *sections, sentences(t("`!status CARD` says more."), stop))


@word.register
def _(message: Watching) -> Text:
    whose = t("**{}**", message.team) if message.team else "your teams"
    command = f"!watch {message.team or ''}".strip()
    if message.seconds is None:
        return t(
            "I've stopped watching {}. `!diff` shows what changes, and `{}` starts again.", whose, command
        )
    return t(
        "Every {}, the manager will DM you what changed in {}, if anything did. `{} off` stops it.",
        show_duration(message.seconds),
        whose,
        command,
    )


@word.register
def _(plan: Plan) -> Text:
    if not plan.stages:
        return t("No card is unfinished. `!dispatch {} TITLE` adds one.", plan.team or "TEAM")
    stages = (
        lines(
            t("**{}. {}** ({})", number, "First" if number == 1 else "Then", f"{stage.total:,}"),
            bullets((card_line(card, _unless_said(card)) for card in stage.first), total=stage.total),
        )
        for number, stage in enumerate(plan.stages, 1)
    )
    return lines(
        t("The plan of **{}**", plan.team) if plan.team else "The plan of your teams",
        *stages,
        plan.later and f"After those: {count(plan.later, 'more card')}.",
        t("`!link CARD after CARD` and `!unlink` change the order."),
    )


@word.register
def _(request: TeardownQuestion) -> Text:
    live = request.cards and t("**{} has live work**: {}.", request.team, some(request.cards, 10))
    awaited = request.waiters and t(
        "Other teams' cards wait for **{}**, and would be blocked: {}.",
        request.team,
        some(request.waiters, 10),
    )
    return lines(
        sentences(mentions(request.people), live, awaited),
        "Tear it down anyway? That cancels the work. Unmerged commits are saved first.",
        choices(request, "tear down"),
    )


@word.register
def _(request: DisposalRequest) -> Text:
    return lines(
        t(
            "{} **{}** has drained, but it watches `{}` on GitHub.",
            mentions(request.people),
            request.team,
            request.source,
        ),
        "Tear it down? New issues and red CI there would then go unanswered.",
        choices(request, "tear down"),
    )


@word.register
def _(message: Disposal) -> Text:
    drained, on_github = message.drained, message.on_github
    going = drained and t(
        "{} {}: {}.",
        "I would tear down" if message.dry else "Tearing down",
        count(len(drained), "team"),
        some(drained, 30),
    )
    asking = on_github and t(
        "Drained, but watching GitHub, so I {} first: {}.",
        "would ask" if message.dry else "ask",
        some(on_github, 10),
    )
    spared = (
        t("{}: {}", words, some(message.spared[why], 5))
        for why, words in _SPARED.items()
        if why in message.spared
    )
    if message.dry and (drained or on_github):
        onward = t("Nothing has changed. `!autodispose` does it.")
    elif message.asked < len(on_github):
        onward = t("Answer the questions above, then send `!autodispose` again for the rest.")
    elif on_github:
        onward = t("Answer the question about each.")
    else:
        onward = t(
            "`!teardown NAME` closes any team." if message.spared else "`!spinup NAME REPO` starts a team."
        )
    return lines(
        going,
        asking,
        not (drained or on_github) and "No disposable team has drained.",
        message.spared and "These stay:",
        bullets(spared),
        onward,
    )
