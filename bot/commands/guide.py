"""`!help`, from the declarations."""

from bot.commands.declaration import DECLARED, Call, Command, Reply, Rest, command, declared
from bot.commands.replies import CommandHelp, Help
from bot.commands.words import Words
from storage.grants import Rank

_GROUPS = ("Portfolio", "Work", "Deciding", "Record", "People and set-up")
# Within a group. Any other command comes after these.
_ORDER = """
    spinup teams rollup diff watch dispatch link unlink plan pause resume autodispose teardown
    fix check review locate board status patch log cancel retry rollback discard cost
    approve reject revise approvals
    proof recall decide decisions console
    allow guest revoke token tokens take blueprint edit history restore recompile settings set help
""".split()  # noqa: SIM905


def _place(command: Command) -> tuple[int, int]:
    return _GROUPS.index(command.group), [*_ORDER, command.name].index(command.name)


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
        for c in sorted(DECLARED.values(), key=_place)
    )


@command(_GROUPS[-1], Rank.GUEST)
def help_(call: Call, command: Rest = "") -> Reply:
    """Lists the commands, or explains one, or a group of them."""
    wanted = Words(command).peek().lstrip("!/")
    in_group = tuple(entry for entry in catalogue() if wanted in ("", entry.group.lower().split()[0]))
    return Help(commands=in_group or tuple(e for e in catalogue() if e.name == declared(wanted).name))
