"""How the way into the console reads."""

from bot.commands.console import LINK_SECONDS, ConsoleLink, LinkSent, SignedOut
from bot.wording.phrases import duration
from bot.wording.text import Text, lines, t, web_link
from bot.wording.word import word


@word.register
def _(message: ConsoleLink) -> Text:
    return lines(
        web_link("Open the console", f"{message.url}/sign-in/{message.secret}"),
        t("The link works once, within {}. Whoever uses it is signed in as you.", duration(LINK_SECONDS)),
    )


@word.register
def _(_message: LinkSent) -> Text:
    return t("The link is in your direct message with the manager.")


@word.register
def _(_message: SignedOut) -> Text:
    return t("You are signed out of the console in every browser. `!console` sends a new link.")
