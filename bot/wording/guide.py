"""The greeting and the help."""

from collections.abc import Iterable
from itertools import groupby

from agents.messages.teams import Welcome
from bot.commands.replies import CommandHelp, Help
from bot.wording.text import Text, bullets, lines, ours, t
from bot.wording.word import word

_FIRST = ("spinup", "rollup", "fix", "approve")


@word.register
def _(message: Welcome) -> Text:
    return lines(
        t("I'm the manager. Give me a repository and I'll put a team on it: `!spinup NAME REPO`"),
        t("REPO is a folder on my machine, a git URL, or OWNER/NAME on GitHub. `!help` lists the rest."),
        "Or just talk to me: “start a team on acme/docs and fix the broken links”, “what's stuck?”"
        if message.has_model
        else t(
            "No `model` is set in patchroom.yaml, so unless they have another coder, teams can mend a red "
            "gate and prove a branch, but not write code. With one, you could also just talk to me."
        ),
    )


@word.register
def _(message: Help) -> Text:
    if len(message.commands) == 1:
        (only,) = message.commands
        return lines(
            t("`{}`", only.usage), ours(only.summary), ours(only.detail), f"For: {only.rank}s and up."
        )
    groups = {group: list(commands) for group, commands in groupby(message.commands, key=lambda c: c.group)}
    closing = t("In a team's room leave out TEAM, and in a run's thread CARD. `!help COMMAND` says more.")
    if len(groups) == 1:
        return lines(t("**{}**", *groups), _explained(message.commands), closing)
    # A line for each would be five screens of a phone, and a narrow one breaks lines after a `!`.
    names = (
        t("**{}**: {}", group, ", ".join(c.name for c in commands)) for group, commands in groups.items()
    )
    return lines(
        t("**To start**"),
        _explained(c for c in message.commands if c.name in _FIRST),
        t("**Every command**, each with `!` before it"),
        bullets(names),
        closing,
        t("`!help portfolio`, `!help work` and so on explain a group."),
    )


def _explained(commands: Iterable[CommandHelp]) -> Text:
    return bullets(t("`{}` {}", c.usage, ours(c.summary)) for c in commands)
