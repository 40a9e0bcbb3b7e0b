"""The greeting and the help."""

from itertools import groupby

from agents.messages.teams import Welcome
from bot.commands.replies import Help
from bot.wording.text import Text, bullets, lines, ours, t
from bot.wording.word import word


@word.register
def _(message: Welcome) -> Text:
    return lines(
        t("I'm the manager. Give me a repository and I'll put a team on it: `!spinup NAME REPO`"),
        t("REPO is a folder on my machine, a git URL, or OWNER/NAME on GitHub. `!help` lists the rest."),
        not message.has_model
        and t(
            "No `model` is set in patchroom.yaml, so teams can mend a red gate and prove a branch, "
            "but not write code."
        ),
    )


@word.register
def _(message: Help) -> Text:
    if len(message.commands) == 1:
        (only,) = message.commands
        return lines(
            t("`{}`", only.usage), ours(only.summary), ours(only.detail), f"For: {only.rank}s and up."
        )
    groups = (
        lines(t("**{}**", group), bullets(t("`{}` {}", c.usage, ours(c.summary)) for c in commands))
        for group, commands in groupby(message.commands, key=lambda c: c.group)
    )
    closing = t("In a team's room leave out TEAM, and in a run's thread CARD. `!help COMMAND` says more.")
    return lines(*groups, closing)
