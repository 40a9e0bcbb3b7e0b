"""How spending and budgets read."""

from agents.manager.cost import ManagerCost
from agents.messages.runs import Withheld
from bot.commands.replies import Costs, Paused, TeamCost
from bot.wording.phrases import allowance, cost, count, duration, some
from bot.wording.text import Text, bullets, joined, lines, mentions, t
from bot.wording.word import word
from config.units import show_dollars
from storage.spending import Spent


def _spent(spent: Spent) -> str:
    if not spent.requests:
        return "nothing"
    tokens = "" if spent.tokens == spent.unpriced_tokens else f"{count(spent.tokens, 'token')} in all, "
    return (
        f"{cost(spent)} ({tokens}{count(spent.requests, 'request')}, {duration(spent.milliseconds // 1000)})"
    )


def _team(team: TeamCost) -> Text:
    return lines(
        t("**{}**{}", team.name, " · paused" * team.paused),
        bullets(
            [
                f"Today (UTC): {_spent(team.today)}. The budget is {allowance(team.day)}.",
                f"Ever: {_spent(team.ever)}.",
                team.cards and f"A card's budget is {allowance(team.card)}. The dearest:",
                *(t("**{}**: {}", card, _spent(spent)) for card, spent in team.cards.items()),
            ]
        ),
    )


def _manager(manager: ManagerCost) -> Text:
    budget = f"{show_dollars(manager.day_cost)} or {manager.day_tokens:,} tokens"
    return lines(
        t("**The manager**{}", " · paused" * manager.paused),
        bullets(
            [
                f"Today (UTC): {_spent(manager.today)}. The budget is {budget}.",
                f"Ever: {_spent(manager.ever)}.",
            ]
        ),
    )


@word.register
def _(costs: Costs) -> Text:
    more = costs.total - len(costs.teams)
    return lines(
        *map(_team, costs.teams),
        more and t("And {}, which spent less today. `!cost TEAM` shows one.", count(more, "more team")),
        costs.manager and _manager(costs.manager),
        any(each and each.ever.unpriced_tokens for each in (*costs.teams, costs.manager))
        and "A model with no known price shows as tokens. Only the budgets of tokens and time limit it.",
        t("`!set TEAM day_cost $100` changes a team's budget, and `!pause` stops all spending."),
    )


@word.register
def _(message: Paused) -> Text:
    who = joined([some(message.teams, 20), message.manager and "the manager"], ", and ")
    if not who:
        return t("There is no team to {}.", "pause" if message.paused else "resume")
    if message.paused:
        return t("Paused {}: no new work and no model calls until `!resume`.", who)
    return t("Resumed {}.", who)


@word.register
def _(message: Withheld) -> Text:
    return t(
        "{0} **{1}** waits: the team has used today's `{2}`. It goes on at midnight UTC, or when an "
        "owner sends `!set {2}` with a higher value. `!cost` shows the spending.",
        mentions(message.people),
        message.card,
        message.key,
    )
