"""How tokens, and the steps of outside agents, read."""

from agents.messages.outside import OutsideTurn
from bot.commands.tokens import NewToken, TokenList, TokensEnded, TokenSent
from bot.wording.phrases import duration, some
from bot.wording.text import Text, bullets, lines, pre, sentences, t
from bot.wording.word import word


@word.register
def _(token: NewToken) -> Text:
    scope = t("It is good for that member of that run, until the run ends.")
    if token.seconds:
        scope = t("For {}, it acts with your rights, but it can't approve.", duration(token.seconds))
    return lines(
        t("Your token **{}**, for the MCP server at `{}`. Give a client this header:", token.name, token.url),
        pre(f"Authorization: Bearer {token.secret}"),
        sentences(scope, t("End it with `!tokens revoke {}`.", token.name)),
    )


@word.register
def _(message: TokenSent) -> Text:
    return t("The token is in your direct chat with the manager.")


@word.register
def _(message: TokenList) -> Text:
    if not message.tokens:
        return t("You have no tokens. `!token NAME` sends you one.")
    left = (
        t(
            "**{}** · {}",
            one.name,
            "ends with its run" if one.seconds_left is None else f"{duration(one.seconds_left)} left",
        )
        for one in message.tokens
    )
    return lines(bullets(left), t("End one with `!tokens revoke NAME`."))


@word.register
def _(message: TokensEnded) -> Text:
    return t("Ended {}.", some(message.names)) if message.names else t("You have no tokens to end.")


@word.register
def _(turn: OutsideTurn) -> Text:
    return t(
        "The {} is an outside agent, which has {} to come. To give yours this step, send `!take {}`.",
        turn.member,
        duration(turn.seconds),
        turn.card,
    )
