"""How the way into the console reads."""

from bot.commands.console import LINK_SECONDS, ConsoleLink, LinkSent, SignedOut, VotedInConsole
from bot.wording.phrases import clipped, duration
from bot.wording.text import Text, lines, t, web_link
from bot.wording.word import word
from storage.approvals import Choice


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


@word.register
def _(message: VotedInConsole) -> Text:
    did = {Choice.REJECT: "rejected it", Choice.REVISE: "sent it back"}.get(message.choice, "approved it")
    why = f": {clipped(message.note, 1000)}" if message.note else "."
    return t("{} {} in the console{}", message.person, did, why)
