"""`!help`, from the declarations."""

from bot.commands.declaration import DECLARED, Call, Reply, command, declared
from bot.commands.replies import CommandHelp, Help
from storage.grants import Rank

_GROUPS = ("Portfolio", "Work", "Deciding", "Record", "People and set-up")


def catalogue() -> tuple[CommandHelp, ...]:
    return tuple(
        CommandHelp(
            name=c.name,
            group=c.group,
            usage=c.usage,
            summary=c.summary,
            detail=c.detail,
            rank=c.rank.name.lower(),
        )
        for c in sorted(DECLARED.values(), key=lambda c: _GROUPS.index(c.group))
    )


@command(_GROUPS[-1], Rank.GUEST)
def help_(call: Call, command: str = "") -> Reply:
    """Lists the commands, or explains one."""
    name = command and declared(command.lower().lstrip("!/")).name
    return Help(commands=tuple(entry for entry in catalogue() if name in ("", entry.name)))
