"""How a talk with the manager reads."""

from agents.manager.messages import Confirm, NotRun, Ran, Spoke
from bot.wording.phrases import duration
from bot.wording.text import Text, lines, mentions, ours, pre, sentences, t, text
from bot.wording.word import word


def _command(lead: str, command: str) -> Text:
    if "\n" in command:
        return lines(t("**{}**", lead), pre(command))
    return t("**{}** `{}`", lead, command)


@word.register
def _(message: Spoke) -> Text:
    return text(message.text)


@word.register
def _(message: Ran) -> Text:
    return lines(_command("Refused" if message.refusal else "Ran", message.command), message.refusal)


@word.register
def _(message: Confirm) -> Text:
    who = "A program with your token wants" if message.from_outside else "I'd like"
    return lines(
        sentences(mentions(message.people), f"{who} to run this, and only you can confirm it:"),
        pre(message.command),
        ours(message.summary),
        t("👍 run it · 👎 don't · or reply yes or no. Expires in {}.", duration(message.seconds)),
    )


@word.register
def _(message: NotRun) -> Text:
    return lines(_command("Not run", message.command), message.why)
